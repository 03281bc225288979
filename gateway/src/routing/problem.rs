//! Sends a problem, as `application/problem+json`.

use actix_web::{
    HttpResponse,
    http::{StatusCode, header},
};

use super::Problem;

pub const MEDIA_TYPE: &str = "application/problem+json";

pub fn response(problem: &Problem) -> HttpResponse {
    let status = StatusCode::from_u16(problem.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    let mut response = HttpResponse::build(status);
    if status == StatusCode::UNAUTHORIZED {
        response.insert_header((header::WWW_AUTHENTICATE, "Bearer"));
    } else if matches!(status, StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE) {
        response.insert_header((header::RETRY_AFTER, "1"));
    }
    response.content_type(MEDIA_TYPE).json(problem)
}
