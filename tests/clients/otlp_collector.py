"""Decodes OTLP traces with OpenTelemetry's own definitions: otlp_collector.py PORT. A GET lists the spans."""

import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

spans = []


def plain(attributes):
    return {it.key: getattr(it.value, it.value.WhichOneof("value")) for it in attributes}


class Collector(BaseHTTPRequestHandler):
    def do_POST(self):
        assert (self.path, self.headers["content-type"]) == ("/v1/traces", "application/x-protobuf")
        export = ExportTraceServiceRequest.FromString(self.rfile.read(int(self.headers["content-length"])))
        for resource in export.resource_spans:
            for span in (span for scope in resource.scope_spans for span in scope.spans):
                ids = {"trace": span.trace_id.hex(), "id": span.span_id.hex(), "parent": span.parent_span_id.hex()}
                took = span.end_time_unix_nano - span.start_time_unix_nano
                facts = {"name": span.name, "took": took, "status": span.status.code, "key": self.headers["x-key"]}
                spans.append(ids | facts | plain(resource.resource.attributes) | plain(span.attributes))
        self.answer(b"")

    def do_GET(self):
        self.answer(json.dumps({"items": spans}).encode())

    def answer(self, body):
        self.send_response(200)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


HTTPServer(("127.0.0.1", int(sys.argv[1])), Collector).serve_forever()
