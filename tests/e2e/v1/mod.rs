//! The optional fields and query parameters of `/v1`, where no command's test shows their effect.

mod admin;
mod calls;
mod errors;
mod lists;
mod recipes;
mod records;
mod reload;
mod runs;
mod trace;
