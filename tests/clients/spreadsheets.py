"""Writes the sample spreadsheets for the document tests into the working folder."""

from datetime import date

from openpyxl import Workbook  # type: ignore[import-untyped]

book = Workbook()
book.active.title = "Prices"
book.active.append(["Day", "Close", "Twice"])
book.active.append([date(2024, 2, 1), 0.1 + 0.2, "=B2*2"])
notes = book.create_sheet("Notes")
notes.append(["Two\nlines"])
notes.sheet_state = "hidden"
book.save("book.xlsx")

# Five kilobytes on disk, and ninety million cells once it is laid out as a grid.
vast = Workbook()
vast.active["A1"] = vast.active["CV900000"] = 1
vast.save("vast.xlsx")
