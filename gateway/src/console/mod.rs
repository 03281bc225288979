//! Serves the console, which is embedded in the binary and uses only the public API.

use std::sync::LazyLock;

use actix_web::{HttpRequest, HttpResponse, http::header};
use base64::prelude::{BASE64_STANDARD, Engine};
use deskhand_events::Refusal;
use rust_embed::Embed;
use sha2::{Digest, Sha256};

use crate::routing::{Api, Path, Problem};

const PAGE: &str = "index.html";

#[derive(Embed)]
#[folder = "console"]
struct Files;

/// Nothing loads from another host, and the only inline script is the page's import map, by its hash.
static POLICY: LazyLock<String> = LazyLock::new(|| {
    let page = Files::get(PAGE).map(|page| String::from_utf8_lossy(&page.data).into_owned()).unwrap_or_default();
    let map = page.split(r#"<script type="importmap">"#).nth(1).and_then(|rest| rest.split("</script>").next());
    // A browser hashes the script after it has normalised line ends.
    let hash = BASE64_STANDARD.encode(Sha256::digest(map.unwrap_or_default().replace("\r\n", "\n")));
    format!(
        "default-src 'none'; script-src 'self' 'sha256-{hash}'; style-src 'self'; img-src 'self' blob:; \
         connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    )
});

pub fn routes(api: &mut Api) {
    api.get("/", "Open the console", page).unlisted();
    api.get("/console/{path*}", "Get a file of the console", file).unlisted();
}

async fn page(request: HttpRequest) -> Result<HttpResponse, Problem> {
    serve(&request, PAGE)
}

async fn file(request: HttpRequest, path: Path) -> Result<HttpResponse, Problem> {
    serve(&request, &path.get::<String>("path")?)
}

fn serve(request: &HttpRequest, name: &str) -> Result<HttpResponse, Problem> {
    let file = Files::get(name).ok_or_else(|| Refusal::not_found("The console has no such file. Reload the page."))?;
    let tag = format!("\"{}\"", hex::encode(file.metadata.sha256_hash()));
    let is_cached = request.headers().get(header::IF_NONE_MATCH).is_some_and(|known| known == tag.as_str());
    let mut response = if is_cached { HttpResponse::NotModified() } else { HttpResponse::Ok() };
    response
        .insert_header((header::ETAG, tag))
        .insert_header((header::CACHE_CONTROL, "no-cache"))
        .insert_header((header::CONTENT_SECURITY_POLICY, POLICY.as_str()))
        .insert_header((header::REFERRER_POLICY, "same-origin"))
        .insert_header((header::X_CONTENT_TYPE_OPTIONS, "nosniff"))
        .content_type(file.metadata.mimetype());
    Ok(if is_cached { response.finish() } else { response.body(file.data.into_owned()) })
}
