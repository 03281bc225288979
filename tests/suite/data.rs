//! Backup, restore, verification and export.
