//! Sculler, a coding agent that lives behind the editor.
//!
//! The modules are listed from the top layer down, and each imports only from those after it.
//! `docs/architecture.md` says what each one is for.

pub mod cli;

pub mod acp;

pub mod lsp;

pub mod api;

pub mod rpc;

pub mod engine;

pub mod agent;

pub mod context;

pub mod tool;

pub mod provider;

pub mod undo;

pub mod store;

pub mod mcp;

pub mod permission;

pub mod host;

pub mod config;

pub mod session;

pub mod text;
