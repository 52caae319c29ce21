import json


def test_the_command_takes_a_table_without_images(table, cli, tmp_path):
    texts = {"cyst": "There is a cyst.", "mass": "There is a mass.", "": "All is normal."}
    rows = [(f"case-{n}", *[*texts.items()][n % 3]) for n in range(60)]
    path = table(("id", "keywords", "caption"), *rows)
    options = ("--strategy", "random", "--seeds", 2, "--rounds", 1, "--epochs", 1)
    status, printed, told = cli("simulate", path, "--out", tmp_path / "study", *options)
    assert (status, printed.splitlines()[-1]) == (0, str(tmp_path / "study" / "report.html"))
    assert "seed 1, random, round 1 of 1" in told
    [summary] = json.loads((tmp_path / "study" / "results.json").read_text())["summary"]
    assert summary["rounds"][1]["rouge_l"]["mean"] > 0.5 and summary["rounds"][1]["map"]["low"] is not None
    assert "60 cases have no image" in (tmp_path / "study" / "report.html").read_text()
