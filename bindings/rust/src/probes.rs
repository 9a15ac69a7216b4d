// SPDX-License-Identifier: MIT

use crate::{ffi, Resolver, Result};

/// A place where a function's code begins. A verdict is `None` if only an attempt would tell.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Probe {
    /// Where the code begins.
    pub address: u64,
    /// `None` if the pattern found no function; then only `reason` is set.
    pub name: Option<String>,
    /// `None` for the core kernel.
    pub module: Option<String>,
    /// The source function of a clone, whose arguments may differ.
    pub clone_of: Option<String>,
    /// What follows `p:EVENT ` in kprobe_events to hit only this place.
    pub target: Option<String>,
    /// `None` if the kernel accepts all three kinds. Its wording may change.
    pub reason: Option<String>,
    /// No other symbol has this name.
    pub unique: bool,
    /// Whether the kernel accepts a kprobe at `target`.
    pub kprobe: Option<bool>,
    /// Whether it accepts a kprobe.multi link at `address`.
    pub kprobe_multi: Option<bool>,
    /// Whether it accepts an fentry program on `name`.
    pub fentry: Option<bool>,
}

impl ffi::Visited for Probe {
    type Raw = ffi::Probe;

    unsafe fn copy_of(raw: &ffi::Probe) -> Self {
        let verdict = |value: u8| (value < 2).then_some(value == 1);
        Self {
            address: raw.address,
            name: ffi::copy(raw.name),
            module: ffi::copy(raw.module),
            clone_of: ffi::copy(raw.clone_of),
            target: ffi::copy(raw.target),
            reason: ffi::copy(raw.reason),
            unique: raw.unique != 0,
            kprobe: verdict(raw.kprobe),
            kprobe_multi: verdict(raw.kprobe_multi),
            fentry: verdict(raw.fentry),
        }
    }
}

impl Resolver {
    /// Where to attach for each pattern: at every function that matches, its duplicates and the
    /// compiler's clones of it. A pattern that finds none gets one [`Probe`] with no name.
    ///
    /// It attaches nothing, and works only on the running kernel.
    pub fn probes(&self, patterns: &[impl AsRef<str>]) -> Result<Vec<Vec<Probe>>> {
        self.collect_by_pattern(patterns, ffi::ksymres_find_probes)
    }
}
