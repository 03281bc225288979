"""Writes the made-up workbooks and Word files for the document tests into the working folder."""

from datetime import date, datetime, timedelta
from zipfile import ZipFile

from openpyxl import Workbook  # type: ignore[import-untyped]

book = Workbook()
prices = book.active
prices.title = "Prices"
prices.append(["Day", "Close", "Twice", "Old case"])
prices.append([date(2024, 2, 1), 0.1 + 0.2, "=B2*2", 990])
prices.append(["Superseded", 777])
prices.append([datetime.fromisoformat("2024-02-01T09:30"), timedelta(hours=26)])
prices.row_dimensions[3].hidden = True
prices.column_dimensions["D"].hidden = True
figures = book.create_sheet("R&D")
for row, (value, number_format) in enumerate(
    [
        (0.05, "0%"),
        (0.12345, "0.0%"),
        (700, "0000"),
        (1_250_000_000, "#,##0,,"),
        (-1234.5, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\)'),
        (-3, "0;[Red]0"),
        (12.5, '0.0"x"'),
    ],
    start=1,
):
    figures.cell(row, 1, value).number_format = number_format
notes = book.create_sheet("Notes")
notes.append(["Two\nlines"])
notes.sheet_state = "hidden"
book.save("book.xlsx")

# Five kilobytes on disk, and seventeen billion cells if it were laid out as a grid.
vast = Workbook()
vast.active["A1"] = 1
vast.active["XFD1048576"] = 2
vast.save("vast.xlsx")

with ZipFile("book.ods", "w") as ods:
    ods.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
    ods.writestr(
        "content.xml",
        """<office:document-content>
        <style:style style:name="ta2"><style:table-properties table:display="false"/></style:style>
        <table:table table:name="Model" table:style-name="ta2">
        <table:table-column table:number-columns-repeated="2"/><table:table-column table:visibility="collapse"/>
        <table:table-row>
        <table:table-cell office:date-value="2024-02-01"><text:p>01/02/24</text:p></table:table-cell>
        <table:table-cell office:value="0.054" table:number-columns-repeated="2">
        <office:annotation><text:p>Check 9</text:p></office:annotation><text:p>5%</text:p></table:table-cell>
        </table:table-row>
        <table:table-row table:number-rows-repeated="999998">
        <table:table-cell table:number-columns-repeated="16384"/></table:table-row>
        <table:table-row table:visibility="filter"><table:table-cell><text:p>Far</text:p></table:table-cell>
        </table:table-row></table:table></office:document-content>""",
    )


def run(text: str, properties: str = "") -> str:
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def cell(text: str, span: int = 1) -> str:
    return f'<w:tc><w:tcPr><w:gridSpan w:val="{span}"/></w:tcPr><w:p>{run(text)}</w:p></w:tc>'


with ZipFile("note.docx", "w") as docx:
    docx.writestr(
        "word/document.xml",
        f"""<w:document><w:body>
        <w:p><w:pPr><w:pStyle w:val="Heading2"/></w:pPr>{run("Q3 &amp; Q4")}</w:p>
        <w:p>{run("Sales were 1,2")}<w:del><w:r><w:delText>99</w:delText></w:r></w:del><w:ins>{run("34")}</w:ins>
        {run("0", "<w:vanish/>")}<w:r><w:footnoteReference w:id="1"/></w:r>{run(" and costs 56")}
        {run("7", '<w:vertAlign w:val="superscript"/>')}</w:p>
        <w:tbl><w:tr><w:trPr><w:gridBefore w:val="1"/></w:trPr>{cell("2025", 2)}{cell("2024")}</w:tr>
        <w:tr>{cell("Income")}{cell("(265")}{cell(")")}{cell("19")}</w:tr>
        <w:tr>{cell("Tax")}{cell("", 2)}{cell("4")}</w:tr></w:tbl></w:body></w:document>""",
    )
    docx.writestr("word/footnotes.xml", f'<w:footnote w:id="1"><w:p>{run("Restated.")}</w:p></w:footnote>')

with ZipFile("other.zip", "w") as archive:
    archive.writestr("a.txt", "a")
