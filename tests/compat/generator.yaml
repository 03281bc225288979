# Settings for openapi-python-client. The first only skips formatting the client.
post_hooks: []
content_type_overrides:
  application/jsonl: application/octet-stream
