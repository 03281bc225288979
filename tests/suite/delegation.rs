//! Tasks that agents give to one another.
