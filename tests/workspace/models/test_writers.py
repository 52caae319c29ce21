"""A pretrained model as a workspace's writer."""

import json
import shutil
from dataclasses import replace

import pytest
import torch
import transformers as hf
from archives import archive
from families import SIDE, instruct_blip_t5, saved_writer, vit_gpt2
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file

from evidraft import Case, EvidraftError, Workspace
from evidraft.cases import is_held_out
from evidraft.drafting.brief import Brief
from evidraft.drafting.model import Query
from evidraft.drafting.pretrained.accepting import accepted, rewritten
from evidraft.drafting.pretrained.request import Request
from evidraft.drafting.pretrained.writer import Author
from evidraft.learning.lora import IGNORED, PromptedSentence, lesson_loss, lessons_from, targets, tune
from evidraft.reading.resolving import answers_of
from evidraft.reading.vocabulary import Keyword
from evidraft.workspace.models.weights import load_version
from evidraft.workspace.models.writer import Pretrained, Writers

SMOL = "HuggingFaceTB/SmolVLM-256M-Instruct"


@pytest.fixture(scope="module")
def model(trained):
    return load_version(trained.path / "models", 1)


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return saved_writer(tmp_path_factory.mktemp("writers") / "tiny")


@pytest.fixture
def small(trained, phantoms, tmp_path):
    """Few reports, beside the trained workspace's model."""
    workspace = Workspace(tmp_path / "small")
    workspace.import_cases([replace(case, images=()) for case in phantoms[:12]])
    (workspace.path / "models").symlink_to(trained.path / "models")
    return workspace


def brief_for(reader, *yes):
    return Brief.from_answers(reader, answers_of(Case("", yes=yes), reader))


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("we see. a nodule and scoliosis are seen. A nodule is seen.", ["A nodule and scoliosis are seen."]),
        ("A nodule is seen. It is cancer. There is scoliosis", ["A nodule is seen."]),
        ("A large nodule is seen. No pneumothorax. There is a fracture.", []),
        ("A nodule in the scoliosis. The nodule is scoliosis. A nodule of a nodule. This is an image.", []),
        ("It shows. There is scoliosis and a nodule, which is malignant.", ["There is scoliosis and a nodule."]),
        ("The nodule is an image. There is a nodule detector. A nodule in the bone. Nodule, scoliosis.", []),
        ("", []),
    ],
)
def test_only_sentences_that_pass_the_check_are_kept(model, text, kept):
    assert accepted([text], brief_for(model.reader, "nodule", "scoliosis"), model.check) == kept


def test_a_writer_puts_no_finding_in_a_site_that_was_confirmed_by_itself():
    own = archive([Keyword("mass"), Keyword("liver", "anatomy")], [])
    assert accepted(["There is a mass in the liver."], own.brief(["mass", "liver"]), own.check) == ["There is a mass."]
    assert accepted(["A mass in the liver."], own.brief(["mass: liver"]), own.check) == ["A mass in the liver."]


def test_trimming_never_cuts_off_a_doubt(model):
    brief = brief_for(model.reader, "nodule: possible")
    assert accepted(["There is a nodule, which is possible but small."], brief, model.check) == []
    assert accepted(["There is a possible nodule in the rib."], brief, model.check) == ["There is a possible nodule."]


@given(st.data())
def test_whatever_a_writer_says_its_draft_keeps_the_promise(model, data):
    names, check = st.sampled_from(model.vocabulary.names), model.check
    replies = data.draw(st.dictionaries(names, st.sampled_from([None, "", ": left", ": small, possible"]), min_size=1))
    yes = [name + given for name, given in replies.items() if given is not None]
    no = [name for name, given in replies.items() if given is None]
    prepared = model.prepare([Query("", [], answers_of(Case("", yes=tuple(yes), no=tuple(no)), model.reader))])
    openings = st.sampled_from(["There is", "There is a left", "No", "It shows a small possible", "", "."])
    endings = st.sampled_from([".", " in the spleen.", ", which is gone.", " and", "!"])
    parts = st.tuples(openings, st.sampled_from(list(replies)) | names, endings)
    texts = ["{} {}{}".format(*part) for part in data.draw(st.lists(parts, max_size=6))]
    kept = rewritten([*texts, " ".join(texts)], "it", model, prepared)
    assert kept is None or check.faults(kept.text, prepared.briefs[0]) == []


@pytest.mark.parametrize("kind", ["t5", "vit-gpt2"])
def test_encoder_decoders_write_and_can_be_tuned(kind, tiny, phantoms, tmp_path):
    tokenizer = hf.AutoTokenizer.from_pretrained(tiny, pad_token="<|endoftext|>")
    writer = vit_gpt2(tokenizer)[0] if kind == "vit-gpt2" else instruct_blip_t5(tokenizer)[0].language_model
    for part in (writer, tokenizer, hf.ViTImageProcessorPil(size={"height": SIDE, "width": SIDE})):
        part.save_pretrained(tmp_path / kind)
    lesson = PromptedSentence(Request("Write.", ("nodule",), phantoms[0].images[0]), "There is a nodule.")
    assert tune(str(tmp_path / kind), [lesson] * 2, tmp_path / "adapter", epochs=8, seed=0) == 2
    untuned, tuned = (Author(str(tmp_path / kind), adapter, torch.float32) for adapter in (None, tmp_path / "adapter"))
    assert lesson_loss(tuned, lesson) < lesson_loss(untuned, lesson)
    assert "nodule" in tuned.write([lesson.request])[0].lower()
    assert bool(tuned.write([Request("Write.")])) == (kind == "t5")  # a captioner needs an image


def test_a_vision_language_model_writes_the_first_draft_and_is_named(own_trained, phantoms, cli):
    arguments = ("draft", own_trained.path, phantoms[200].images[0], "--yes", "pacemaker", "--json")
    before = json.loads(cli(*arguments)[1])["drafts"]
    assert cli("writer", "use", own_trained.path, SMOL)[:2] == (0, f"{SMOL} writes the drafts\n")
    first, *others = json.loads(cli(*arguments)[1])["drafts"]
    assert first["writer"].startswith("SmolVLM-256M-Instruct") and first["checked"] and first["words"]
    assert "pacemaker" in [span["keyword"] for span in first["spans"]]
    assert others and all(draft in before and draft["writer"] == "evidraft" for draft in others)
    assert cli("writer", "remove", own_trained.path)[0] == 0
    assert json.loads(cli(*arguments)[1])["drafts"] == before


def test_a_model_that_writes_nonsense_changes_no_draft(small, tiny):
    before = small.draft(Case("a"), yes=["nodule: 8 mm", "scoliosis"])
    small.writers().use(tiny)
    assert small.draft(Case("a"), yes=["nodule: 8 mm", "scoliosis"]) == before


def test_a_lesson_holds_no_word_that_few_patients_share(model, tiny):
    cases = [Case(str(n), caption="There is a small nodule. No pneumothorax.") for n in range(3)]
    cases += [Case(f"z{n}", "z", caption="Zebulon has a small nodule. Zebulon") for n in range(3)]
    lesson = lessons_from(cases, model)[-1]
    assert lesson.sentence == "___ ___ a small nodule."
    assert lesson.request.prompt.endswith("\nFindings: small nodule.")
    author = Author(str(tiny))
    _, labels = targets(author, lesson.sentence, author.inputs(lesson.request))
    assert author.tokenizer.decode([t for t in labels if t != IGNORED]).strip() == "a small nodule.<|endoftext|>"


def test_tuned_weights_do_not_depend_on_a_rare_word_or_a_held_out_patient(small, tiny):
    taught, held_out = (next(p for p in map(str, range(99)) if is_held_out(p) == side) for side in (False, True))
    small.writers().use(tiny)

    def weights(name, report):
        small.import_cases([Case("a", taught, caption=f"{name} has a nodule."), Case("b", held_out, caption=report)])
        return load_file(small.writers().tune(epochs=1).adapter / "adapter_model.safetensors")

    one, other = weights("Zebulon", "There is a nodule."), weights("Al", "There is scoliosis.")
    assert all(torch.equal(one[name], other[name]) for name in one)
    assert len(list((small.path / "writer").glob("adapter-*"))) == 1


def test_tuning_teaches_and_a_backup_keeps_it_and_forgetting_deletes_it(tiny, phantoms, hasty_settings, tmp_path, cli):
    workspace = Workspace(tmp_path / "workspace")
    workspace.import_cases([replace(case, images=()) for case in phantoms[:12]])
    workspace.train(hasty_settings)
    lesson = PromptedSentence(Request("Write the report."), "There is a nodule.")
    untuned = lesson_loss(workspace.writers().use(tiny).author, lesson)
    assert "tuned on" in cli("writer", "tune", workspace.path, "--epochs=4")[1]
    assert workspace.writers().use(tiny).adapter  # choosing the same model again loses nothing

    workspace.back_up(tmp_path / "copy")
    assert lesson_loss(Workspace(tmp_path / "copy").writers().current().author, lesson) < untuned
    assert workspace.forget(phantoms[0].patient).untuned
    assert [file.name for file in (workspace.path / "writer").iterdir()] == ["writer.json"]
    assert workspace.writers().current().label == "tiny"


def test_a_name_stays_at_the_commit_that_was_chosen(tiny, tmp_path, monkeypatch):
    home, (first, later) = tmp_path / "hub/models--some--writer", ("a" * 40, "b" * 40)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(home.parent))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    (home / "refs").mkdir(parents=True)

    def publish(commit):
        shutil.copytree(tiny, home / "snapshots" / commit)
        (home / "refs/main").write_text(commit)

    writers = Writers(tmp_path)
    publish(first)
    (adapter := tmp_path / "writer/adapter-0").mkdir(parents=True)
    released = {"format": 1, "model": "some/writer", "adapter": adapter.name, "sentences": 5}
    (tmp_path / "writer/writer.json").write_text(json.dumps(released))
    assert writers.use("some/writer") == Pretrained("some/writer", adapter, 5, first)
    publish(later)
    writers.untune()
    assert writers.current().author.model.name_or_path.endswith(first)
    assert writers.use("some/writer").revision == later


def test_mistakes_are_named_and_change_nothing(small, tiny, tmp_path):
    writers = small.writers()
    with pytest.raises(EvidraftError, match="no pretrained writer"):
        writers.tune()
    chosen = writers.use(tiny)
    for wrong in (tmp_path, tmp_path / "absent", "facebook/dinov2-small"):
        with pytest.raises(EvidraftError, match="cannot be loaded"):
            writers.use(wrong)
    assert writers.current() == chosen
    for stored, message in (("[", "damaged"), ('{"format": 3}', "newer evidraft")):
        (small.path / "writer/writer.json").write_text(stored)
        with pytest.raises(EvidraftError, match=message):
            small.draft(Case("a"), yes="nodule")
    assert writers.use(tiny) == chosen
