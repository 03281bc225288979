# UNTRIED: this image has never been built. Its context is the root of a checkout.

FROM rust:1.95-trixie AS build
COPY . /source
RUN cargo install --locked --profile dist --path /source/gateway --root /built

FROM debian:trixie-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --system --user-group deskhand \
    && install -d -o deskhand -g deskhand -m 0700 /var/lib/deskhand
COPY --from=build /built/bin/deskhand /usr/local/bin/
# The server reads deskhand.toml from here, if there is one.
WORKDIR /etc/deskhand
USER deskhand
ENV DESKHAND_DATA=/var/lib/deskhand
VOLUME /var/lib/deskhand
EXPOSE 7420
ENTRYPOINT ["deskhand"]
CMD ["serve", "--listen", "0.0.0.0:7420"]
