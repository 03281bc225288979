//! Routes gRPC calls and signs readers in. One method, `Read`, serves reads and subscriptions alike.

use std::{
    convert::Infallible,
    task::{Context, Poll},
};

use base64::{Engine, engine::general_purpose::STANDARD};
use futures_util::{FutureExt, StreamExt, stream};
use tokio::sync::mpsc;
use tonic::{
    Request, Response, Status,
    body::Body,
    codegen::{BoxFuture, BoxStream, Service},
    server::{Grpc, ServerStreamingService},
};
use tonic_prost::ProstCodec;

use super::{
    read::{Reading, status},
    wire::{ReadRequest, ReadResponse},
};
use crate::access::Desk;

const READ: &str = "/event_store.client.streams.Streams/Read";
const MAX_REQUEST_BYTES: usize = 16 << 10;
/// How far the log is read ahead of a slow reader.
const QUEUED_EVENTS: usize = 64;

#[derive(Clone)]
pub struct Streams(pub Desk);

impl Service<http::Request<Body>> for Streams {
    type Response = http::Response<Body>;
    type Error = Infallible;
    type Future = BoxFuture<Self::Response, Infallible>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: http::Request<Body>) -> Self::Future {
        let streams = self.clone();
        let answer = async move {
            match request.uri().path() {
                READ => {
                    let mut grpc = Grpc::new(ProstCodec::default()).max_decoding_message_size(MAX_REQUEST_BYTES);
                    grpc.server_streaming(streams, request).await
                }
                // Every other method of the stream services, old and new, is a write.
                path if path.contains(".streams.") => {
                    Status::permission_denied("Deskhand's log is read-only here. Use its HTTP API.").into_http()
                }
                _ => Status::unimplemented("Deskhand serves only reads and catch-up subscriptions.").into_http(),
            }
        };
        answer.map(Ok).boxed()
    }
}

impl ServerStreamingService<ReadRequest> for Streams {
    type Response = ReadResponse;
    type ResponseStream = BoxStream<ReadResponse>;
    type Future = BoxFuture<Response<Self::ResponseStream>, Status>;

    fn call(&mut self, request: Request<ReadRequest>) -> Self::Future {
        read(self.0.clone(), request).boxed()
    }
}

async fn read(desk: Desk, request: Request<ReadRequest>) -> Result<Response<BoxStream<ReadResponse>>, Status> {
    let missing = "Give any user name, and a token as the password. Some clients send them only over TLS.";
    let secret = password(&request).ok_or_else(|| Status::unauthenticated(missing))?;
    let (sender, mut queue) = mpsc::channel(QUEUED_EVENTS);
    let reading = Reading::new(desk.clone(), &secret, request.into_inner().options, sender.clone()).await?;
    let place = desk.watch().map_err(status)?;
    tokio::spawn(async move {
        let outcome = tokio::select! {
            outcome = reading.run() => outcome,
            () = sender.closed() => Ok(()),
            () = desk.stopping.cancelled() => Err(Status::unavailable("The server is shutting down.")),
        };
        if let Err(status) = outcome {
            let _reader_has_gone = sender.send(Err(status)).await;
        }
        drop(place);
    });
    Ok(Response::new(stream::poll_fn(move |context| queue.poll_recv(context)).boxed()))
}

fn password<T>(request: &Request<T>) -> Option<String> {
    let (scheme, credentials) = request.metadata().get("authorization")?.to_str().ok()?.split_once(' ')?;
    if scheme.eq_ignore_ascii_case("bearer") {
        return Some(credentials.to_owned());
    }
    let pair = String::from_utf8(STANDARD.decode(credentials).ok()?).ok()?;
    Some(pair.split_once(':')?.1.to_owned())
}
