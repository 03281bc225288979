//! PDFs, web pages, workbooks, Word files and text in legacy encodings, as a model reads them. All are made up.

use std::fs;

use deskhand_tests::*;

use crate::tools::{Workbench, has, lacks, python};

const GBK_PRICES: &[u8] = include_bytes!("../documents/prices-gbk.csv");

async fn bench() -> Workbench {
    Workbench::start(json!({}), |setup| setup).await
}

async fn read(bench: &Workbench, path: &str, bytes: impl Into<Vec<u8>>) -> String {
    Answer::to(bench.server.request(Method::PUT, &format!("files/{path}")).body(bytes.into())).await.ok();
    bench.call("read_file", json!({"path": path})).await
}

/// One page, which draws each text in turn at its place, in 10-point Courier unless its operators say otherwise.
pub fn pdf(texts: &[(u32, u32, &str)]) -> String {
    let content = texts.iter().map(|(x, y, text)| format!("q BT /F1 10 Tf {x} {y} Td {text} Tj ET Q\n"));
    let content: String = content.collect();
    let objects = [
        "<</Type/Catalog/Pages 2 0 R>>".to_owned(),
        "<</Type/Pages/Kids[3 0 R]/Count 1>>".into(),
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents 4 0 R/Resources<</Font<</F1 5 0 R>>>>>>".into(),
        format!("<</Length {}>>\nstream\n{content}\nendstream", content.len()),
        "<</Type/Font/Subtype/Type1/BaseFont/Courier>>".into(),
    ];
    let (mut file, mut table) = ("%PDF-1.4\n".to_owned(), "xref\n0 6\n0000000000 65535 f \n".to_owned());
    for (number, object) in (1..).zip(objects) {
        table += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    format!("{file}{table}trailer\n<</Size 6/Root 1 0 R>>\nstartxref\n{}\n%%EOF\n", file.len())
}

#[tokio::test]
async fn a_pdfs_figures_are_whole_and_stand_in_their_rows_and_columns() {
    let bench = bench().await;
    has(&read(&bench, "a.pdf", include_bytes!("../documents/width-range.pdf")).await, "[Page 1]\nSales 4,211,907\n");

    let by_column = [(150, 700, "(2024)"), (150, 688, "(19)"), (100, 700, "(2025)"), (50, 689, "(Tax)")];
    has(&read(&bench, "b.pdf", pdf(&by_column)).await, "\n          2025      2024\nTax                 19\n");

    let dressed = [
        (50, 700, "2 Tc (1,234.5)"),
        (50, 688, "(1,100)"),
        (50, 688, "(1,100)"),
        (50, 676, "(56)"),
        (62, 680, "/F1 6 Tf (7)"),
        (50, 664, "/Span <</ActualText (-)>> BDC (xx) Tj EMC (12)"),
        (0, 0, "0 1 -1 0 300 300 Tm (8,900 up)"),
    ];
    has(&read(&bench, "c.pdf", pdf(&dressed)).await, "\n1,234.5\n1,100\n56^7\n-12\n8,900 up\n");
}

#[tokio::test]
async fn columns_of_prose_are_read_in_turn_and_a_table_of_long_cells_by_rows() {
    let bench = bench().await;
    let (left, right) = ("(Here are the words on the left side)", "(Here are the words on the right side)");
    let mut texts: Vec<_> =
        (0..6).flat_map(|line| [(50, 700 - line * 12, left), (300, 700 - line * 12, right)]).collect();
    has(&read(&bench, "table.pdf", pdf(&texts)).await, "right side\nHere are the words on the left side  ");
    texts.sort_by_key(|(x, ..)| *x);
    let columns = [left, right].map(|line| format!("{}\n", line.trim_matches(['(', ')'])).repeat(6));
    has(&read(&bench, "prose.pdf", pdf(&texts)).await, &columns.concat());
}

#[tokio::test]
async fn a_slightly_damaged_pdf_is_read_and_one_without_letters_says_why_not() {
    let bench = bench().await;
    let sound = pdf(&[(50, 700, "(Revenue rose)")]);
    for damaged in [
        sound.replace("startxref\n", "startxref\n1"),
        sound[..sound.find("xref").unwrap()].into(),
        sound.replace('\n', "\r\n"),
        sound.replace("/Length ", "/Length 1"),
        format!("Content-Type: application/pdf\n\n{sound}"),
    ] {
        has(&read(&bench, "a.pdf", damaged).await, "[Page 1]\nRevenue rose\n");
    }
    has(&read(&bench, "cut.pdf", &sound[..200]).await, "damaged");
    has(&read(&bench, "scan.pdf", pdf(&[])).await, "needs OCR");
    let shapes = include_bytes!("../documents/glyphs-without-letters.pdf");
    has(&read(&bench, "shapes.pdf", shapes).await, "do not say what letters they are");
}

#[tokio::test]
async fn workbooks_and_word_files_read_as_they_are_shown() {
    let bench = bench().await;
    let mut write_samples = python("documents.py");
    write_samples.current_dir(bench.server.folder());
    Output::of(write_samples).await.ok();
    for (name, expected) in [
        (
            "book.xlsx",
            "[Sheet Prices]\nDay\tClose\tTwice\t[hidden] Old case\n2024-02-01\t0.3\t=B2*2\t[hidden] 990\n\
             [hidden row] Superseded\t777\n2024-02-01 09:30:00\t26:00:00\n\
             [Sheet R&D]\n5%\n12.3% [=0.12345]\n0700\n1,250 [=1250000000]\n$(1,234.50)\n3 [=-3]\n12.5x\n\
             [Sheet Notes, hidden]\nTwo lines\n",
        ),
        ("vast.xlsx", "[Sheet Sheet]\n1\n[Row 1048576]\n\t[Column XFD] 2\n"),
        (
            "book.ods",
            "[Sheet Model, hidden]\n2024-02-01\t5% [=0.054]\t[hidden] 5% [=0.054]\n[Row 1000000]\n[hidden row] Far\n",
        ),
        (
            "note.docx",
            "## Q3 & Q4\nSales were 1,234 [footnote 1] and costs 56^7\n| 2025 | 2024\nIncome | (265) | 19\nTax | | 4\n\
             [footnote 1] Restated.\n",
        ),
        ("other.zip", "unpack it if it is an archive"),
    ] {
        has(&read(&bench, name, fs::read(bench.server.folder().join(name)).unwrap()).await, expected);
    }
}

#[tokio::test]
async fn a_web_page_is_read_however_deep_it_nests() {
    let bench = bench().await;
    for opening in ["<div>", "<table><tr><td>", "<b><a href=#>", "<ul><li>"] {
        has(&read(&bench, "deep.html", opening.repeat(100_000) + "1,234,567.89").await, "1,234,567.89\n");
    }
    has(&read(&bench, "export.xls", "<table><tr><td>Sales<td>1,250").await, "Sales | 1,250\n");
    has(&bench.call("read_file", json!({"path": "export.xls", "raw": true})).await, "<td>Sales");
}

#[tokio::test]
async fn a_declared_encoding_is_honoured_and_a_guessed_one_is_named() {
    let sink = Sink::answering(|request| match request.path.as_str() {
        "/report" => raw(200, pdf(&[(50, 700, "(Revenue rose)")])),
        "/latin" => raw(200, "é").header("content-type", "text/plain; charset=\"ISO-8859-1\""),
        _ => raw(200, "<script>code()</script><p>Fish &amp; chips").header("content-type", "text/html"),
    });
    let bench = Workbench::start(json!({"tools": {"http_request": "allow"}}), |setup| setup.allow(&sink)).await;
    for (path, expected) in [("/report", "[Page 1]\nRevenue rose"), ("/latin", "OK\n\nÃ©"), ("/", "OK\n\nFish & chips")]
    {
        has(&bench.call("http_request", json!({"method": "GET", "url": sink.url(path)})).await, expected);
    }

    let page = read(&bench, "a.html", b"<meta charset=gbk><p>\xc8\xd5").await;
    has(&page, "日\n");
    lacks(&page, "encoding");
    has(
        &read(&bench, "a.csv", GBK_PRICES).await,
        "read as GBK. If letters look wrong, save it as UTF-8.]\n日期,股票代码",
    );
    has(&bench.call("search_files", json!({"query": "收盘价"})).await, "a.csv:1:");
    has(&read(&bench, "b.csv", b"Close\n\xa312.50").await, "Close\n£12.50");
    has(&read(&bench, "c.csv", b"a\0b\0c\0").await, "If it is UTF-16 text, save it as UTF-8");
}
