//! What survives a killed server.
