mod backend;
mod discovery;
mod fixture;
mod modules;
mod variables;
