//! Model calls: dialects, retries, fallback and summarising.
