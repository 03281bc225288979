//! Moves the domain's values in and out of SQLite columns.

use std::{fmt::Display, str::FromStr};

use deskhand_events::{Time, word};
use rusqlite::{
    Connection, OptionalExtension, Params, Result, Row, ToSql,
    types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef},
};
use serde::{
    Serialize,
    de::{DeserializeOwned, value::StrDeserializer},
};

/// A name, an id, a stream or any other value, stored as the text that it displays as.
pub struct Text<T>(pub T);

impl<T: Display> ToSql for Text<T> {
    fn to_sql(&self, column: Assign<'_>) -> Result<()> {
        column.assign_transient_text(self.0.to_string())
    }
}

impl<T: FromStr<Err: Display>> FromSql for Text<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        value.as_str()?.parse().map(Self).map_err(|error: T::Err| FromSqlError::Other(error.to_string().into()))
    }
}

/// A value stored as JSON.
pub struct Json<T>(pub T);

impl<T: Serialize> ToSql for Json<T> {
    fn to_sql(&self, column: Assign<'_>) -> Result<()> {
        let text = serde_json::to_string(&self.0);
        column.assign_transient_text(text.map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?)
    }
}

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        serde_json::from_slice(value.as_bytes()?).map(Self).map_err(|error| FromSqlError::Other(error.into()))
    }
}

/// A variant without fields, stored as its name on the wire.
pub struct Word<T>(pub T);

impl<T: Serialize> ToSql for Word<T> {
    fn to_sql(&self, column: Assign<'_>) -> Result<()> {
        column.assign_transient_text(word(&self.0))
    }
}

impl<T: DeserializeOwned> FromSql for Word<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        let word = StrDeserializer::<serde::de::value::Error>::new(value.as_str()?);
        T::deserialize(word).map(Self).map_err(|error| FromSqlError::Other(error.into()))
    }
}

/// A count, a position or an amount. SQLite's integers are signed, so the top half of the range saturates.
pub struct Unsigned(pub u64);

impl ToSql for Unsigned {
    fn to_sql(&self, column: Assign<'_>) -> Result<()> {
        column.assign_int(self.0.try_into().unwrap_or(i64::MAX))
    }
}

impl FromSql for Unsigned {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        match value {
            // A sum that overflows becomes a float, and the cast saturates.
            ValueRef::Real(number) => Ok(Self(number as u64)),
            other => Ok(Self(other.as_i64()?.try_into().unwrap_or(0))),
        }
    }
}

/// A time, stored as microseconds since 1970.
pub struct Micros(pub Time);

impl ToSql for Micros {
    fn to_sql(&self, column: Assign<'_>) -> Result<()> {
        column.assign_int(self.0.timestamp_micros())
    }
}

impl FromSql for Micros {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        let micros = value.as_i64()?;
        Time::from_timestamp_micros(micros).map(Self).ok_or(FromSqlError::OutOfRange(micros))
    }
}

/// Typed columns of a row.
pub trait Columns {
    fn text<T: FromStr<Err: Display>>(&self, index: usize) -> Result<T>;
    fn optional_text<T: FromStr<Err: Display>>(&self, index: usize) -> Result<Option<T>>;
    fn json<T: DeserializeOwned>(&self, index: usize) -> Result<T>;
    fn word<T: DeserializeOwned>(&self, index: usize) -> Result<T>;
    fn unsigned(&self, index: usize) -> Result<u64>;
    fn time(&self, index: usize) -> Result<Time>;
}

impl Columns for Row<'_> {
    fn text<T: FromStr<Err: Display>>(&self, index: usize) -> Result<T> {
        self.get(index).map(|Text(value)| value)
    }

    fn optional_text<T: FromStr<Err: Display>>(&self, index: usize) -> Result<Option<T>> {
        Ok(self.get::<_, Option<Text<T>>>(index)?.map(|Text(value)| value))
    }

    fn json<T: DeserializeOwned>(&self, index: usize) -> Result<T> {
        self.get(index).map(|Json(value)| value)
    }

    fn word<T: DeserializeOwned>(&self, index: usize) -> Result<T> {
        self.get(index).map(|Word(value)| value)
    }

    fn unsigned(&self, index: usize) -> Result<u64> {
        self.get(index).map(|Unsigned(value)| value)
    }

    fn time(&self, index: usize) -> Result<Time> {
        self.get(index).map(|Micros(value)| value)
    }
}

/// Statements that are prepared once for each connection.
pub trait Statements {
    /// Gives the number of rows changed.
    fn run(&self, sql: &str, params: impl Params) -> Result<usize>;
    fn first<T>(&self, sql: &str, params: impl Params, read: impl FnOnce(&Row<'_>) -> Result<T>) -> Result<Option<T>>;
    fn all<T>(&self, sql: &str, params: impl Params, read: impl FnMut(&Row<'_>) -> Result<T>) -> Result<Vec<T>>;
}

impl Statements for Connection {
    fn run(&self, sql: &str, params: impl Params) -> Result<usize> {
        self.prepare_cached(sql)?.execute(params)
    }

    fn first<T>(&self, sql: &str, params: impl Params, read: impl FnOnce(&Row<'_>) -> Result<T>) -> Result<Option<T>> {
        self.prepare_cached(sql)?.query_row(params, read).optional()
    }

    fn all<T>(&self, sql: &str, params: impl Params, read: impl FnMut(&Row<'_>) -> Result<T>) -> Result<Vec<T>> {
        self.prepare_cached(sql)?.query_map(params, read)?.collect()
    }
}
