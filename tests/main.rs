//! One binary that drives the real `sculler` over stdio, with a scratch home and a scripted provider.

mod support;

mod acp;
mod agents;
mod background;
mod cli;
mod commands;
mod compaction;
mod config;
mod context;
mod cost;
mod durability;
mod files;
mod jobs;
mod layering;
mod main_job;
mod mcp;
mod models;
mod outside;
mod permissions;
mod protocols;
mod questions;
mod retries;
mod rule_properties;
mod rules;
mod sandbox;
mod shell;
mod steering;
mod subagents;
mod trust;
mod web;
