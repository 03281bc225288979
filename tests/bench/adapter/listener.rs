//! As much of HTTP as the benchmark speaks. The adapter's memory is counted as Deskhand's, and a full server would keep
//! some 20 KiB of buffers for each task's connection.

use std::rc::Rc;

use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpSocket, TcpStream},
};

use crate::Result;

const BACKLOG: u32 = 4096;
const BUFFER_BYTES: usize = 512;

pub fn bind(port: u16) -> Result<TcpListener> {
    let socket = TcpSocket::new_v4()?;
    socket.set_reuseaddr(true)?;
    socket.bind(([127, 0, 0, 1], port).into())?;
    Ok(socket.listen(BACKLOG)?)
}

/// `answer` gets each request's path and body.
pub async fn serve(listener: TcpListener, answer: impl AsyncFn(&str, &str) -> Result + 'static) -> Result {
    let answer = Rc::new(answer);
    loop {
        let ((connection, _), answer) = (listener.accept().await?, answer.clone());
        tokio::task::spawn_local(async move {
            if let Err(error) = converse(connection, &*answer).await {
                eprintln!("a connection broke: {error}");
            }
        });
    }
}

async fn converse(connection: TcpStream, answer: &impl AsyncFn(&str, &str) -> Result) -> Result {
    connection.set_nodelay(true)?;
    let mut connection = BufReader::with_capacity(BUFFER_BYTES, connection);
    loop {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            if connection.read_line(&mut head).await? == 0 {
                return Ok(());
            }
        }
        let path = head.split(' ').nth(1).ok_or("the request has no path")?;
        let mut headers = head.lines().filter_map(|line| line.split_once(':'));
        let length = headers.find(|(name, _)| name.eq_ignore_ascii_case("content-length"));
        let mut body = vec![0; length.ok_or("the request has no length")?.1.trim().parse()?];
        connection.read_exact(&mut body).await?;
        let (status, text) = match answer(path, str::from_utf8(&body)?.trim()).await {
            Ok(()) => ("200 OK", String::new()),
            Err(error) => ("502 Bad Gateway", error.to_string()),
        };
        let response = format!("HTTP/1.1 {status}\r\ncontent-length: {}\r\n\r\n{text}", text.len());
        connection.write_all(response.as_bytes()).await?;
    }
}
