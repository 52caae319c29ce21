"""Reading the content tree of a structured report."""


def items(node):
    for item in node.get("ContentSequence", ()):
        yield item
        yield from items(item)


def name_of(item):
    return item.ConceptNameCodeSequence[0].CodeMeaning


def value_of(item):
    match item.ValueType:
        case "CODE":
            [code] = item.ConceptCodeSequence
            return code.CodingSchemeDesignator, code.CodeValue, code.CodeMeaning
        case "NUM":
            [measured] = item.MeasuredValueSequence
            return float(measured.NumericValue), measured.MeasurementUnitsCodeSequence[0].CodeValue
    return item.TextValue


def sections(report):
    containers = (item for item in report.ContentSequence if item.ValueType == "CONTAINER")
    return {name_of(own): own.ContentSequence[0].get("TextValue") for own in containers}


def report_text(report):
    [text] = sections(report).values()
    return text


def coded_findings(report):
    """Each one's concept, with its details."""
    found = (item for item in items(report) if item.ValueType == "CODE" and name_of(item) == "Finding")
    return [(value_of(own), [(name_of(item), value_of(item)) for item in items(own)]) for own in found]


def referenced_images(report):
    return [item.ReferencedSOPSequence[0] for item in items(report) if item.ValueType == "IMAGE"]


def listed(report, keyword):
    """The instances of one of its lists by study and series."""
    series = (own for study in report.get(keyword, ()) for own in study.ReferencedSeriesSequence)
    return [instance.ReferencedSOPInstanceUID for own in series for instance in own.ReferencedSOPSequence]
