//! Reads states from files and from servers on loopback that these tests start.

mod address;
mod azurerm;
mod cloud;
mod format;
mod gcs;
mod http;
mod instance_metadata;
mod local;
mod modules;
mod s3;
mod s3_writing;
mod server;
mod support;
mod workspaces;
mod writing;
