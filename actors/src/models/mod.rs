//! Clients for the model providers.
