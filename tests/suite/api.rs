//! The HTTP API: tokens, roles, bad input and the event stream.
