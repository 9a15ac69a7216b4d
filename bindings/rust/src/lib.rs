// SPDX-License-Identifier: MIT
//! Names Linux kernel addresses exactly as the kernel's `%pS` does.
//!
//! ```no_run
//! let resolver = ksymres::Resolver::new()?;
//! for symbol in resolver.resolve(&[0xffff_ffff_8100_0117])? {
//!     println!("{symbol}");
//! }
//! # Ok::<(), ksymres::Error>(())
//! ```
//!
//! Names borrow from the resolver, even after their module has gone, and so cannot outlive it:
//!
//! ```compile_fail,E0505
//! let resolver = ksymres::Resolver::new()?;
//! let name = resolver.resolve(&[0xffff_ffff_8100_0117])?[0].name();
//! drop(resolver);
//! println!("{name:?}");
//! # Ok::<(), ksymres::Error>(())
//! ```
#![warn(missing_docs)]

mod error;
mod explain;
mod ffi;
mod history;
mod lines;
mod log;
mod probes;
mod resolver;
mod symbol;

pub use error::{Error, Result};
pub use explain::{Detail, Explainer, Explanation};
pub use history::History;
pub use lines::{Frame, Lines, Place, Query, Source, SourceStatus};
pub use log::{Log, LogFrame};
pub use probes::Probe;
pub use resolver::{Backend, Entry, Flags, Kernel, Module, Options, Region, Resolver};
pub use symbol::{OwnedSymbol, Status, Symbol};

/// The version of libksymres that is loaded.
pub fn library_version() -> &'static str {
    // SAFETY: the string is static.
    unsafe { ffi::borrow(ffi::ksymres_version()) }.unwrap_or_default()
}
