// SPDX-License-Identifier: MIT

use crate::error::{check, Result};
use crate::{ffi, symbol::region_name, Symbol};
use std::ffi::{c_void, CString};
use std::{mem::size_of, ops::BitOr, os::raw::c_int, path::Path, ptr};

const OPEN_ATTACH_NOTHING: u64 = 1 << 0;
const OPEN_GUESS: u64 = 1 << 2;

/// Where answers come from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Backend {
    /// The module, then eBPF, then /proc/kallsyms.
    #[default]
    Auto,
    /// /dev/ksymres.
    Module,
    /// The module, over generic netlink.
    Netlink,
    /// eBPF.
    Bpf,
    /// /proc/kallsyms, or a kallsyms, System.map or nm file.
    Kallsyms,
    /// A kernel's ELF file or boot image, or a module's file.
    Vmlinux,
    /// A file from [`Resolver::save_snapshot`].
    Snapshot,
    /// A crash dump.
    Vmcore,
}

/// How to open a resolver. The default is the running kernel and the best backend.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options<'a> {
    backend: Backend,
    path: Option<&'a Path>,
    slide: u64,
    flags: u64,
}

impl<'a> Options<'a> {
    /// The running kernel, through this backend.
    pub fn live(backend: Backend) -> Self {
        Self {
            backend,
            ..Self::default()
        }
    }

    /// This file alone, read as `backend` says.
    pub fn file(backend: Backend, path: &'a (impl AsRef<Path> + ?Sized)) -> Self {
        Self {
            path: Some(path.as_ref()),
            ..Self::live(backend)
        }
    }

    /// Adds this to the core addresses of a kallsyms or vmlinux file.
    pub fn slide(self, slide: u64) -> Self {
        Self { slide, ..self }
    }

    /// Forbids the two tracepoints through which a busy resolver hears of changes.
    pub fn attach_nothing(self) -> Self {
        Self {
            flags: self.flags | OPEN_ATTACH_NOTHING,
            ..self
        }
    }

    /// Also gives names that are likely but not proven. [`Symbol::is_guessed`] marks them.
    pub fn guess(self) -> Self {
        Self {
            flags: self.flags | OPEN_GUESS,
            ..self
        }
    }

    /// Opens the resolver.
    pub fn open(self) -> Result<Resolver> {
        let path = self.path.map(ffi::c_path).transpose()?;
        let options = ffi::Options {
            size: size_of::<ffi::Options>(),
            path: ffi::or_null(&path),
            slide: self.slide,
            backend: self.backend as u32,
            reserved: 0,
            flags: self.flags,
        };
        let mut raw = ptr::null_mut();
        // SAFETY: the library copies what it keeps of the options.
        check(unsafe { ffi::ksymres_open(&options, &mut raw) })?;
        Ok(Resolver { raw })
    }
}

/// How to read addresses. Combine them with `|`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Flags(pub(crate) u32);

impl Flags {
    /// As `%pS` does.
    pub const NONE: Self = Self(0);
    /// They are return addresses: name the call before each, as `%pB` does.
    pub const BACKTRACE: Self = Self(1 << 0);
    /// Also find [`Symbol::build_id`] and [`Symbol::location`].
    pub const LOCATE: Self = Self(1 << 1);
}

impl BitOr for Flags {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// The kernel that a resolver describes. What its source cannot tell is `None`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Kernel<'a> {
    /// As `uname -r` prints it.
    pub release: Option<&'a str>,
    /// In hex.
    pub build_id: Option<&'a str>,
    /// As in /proc/sys/kernel/random/boot_id.
    pub boot_id: Option<&'a str>,
    /// The address of `_stext`.
    pub text_start: Option<u64>,
}

/// One line of /proc/kallsyms.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Entry {
    /// Where the symbol starts.
    pub address: u64,
    /// T, t, D and so on.
    pub kind: char,
    /// The symbol's name.
    pub name: String,
    /// `None` for the core kernel, "bpf" for a BPF program.
    pub module: Option<String>,
}

impl ffi::Visited for Entry {
    type Raw = ffi::Entry;

    unsafe fn copy_of(raw: &ffi::Entry) -> Self {
        Self {
            address: raw.address,
            kind: raw.kind.into(),
            name: ffi::copy(raw.name).unwrap_or_default(),
            module: ffi::copy(raw.module),
        }
    }
}

/// A loaded module.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Module {
    /// As in /proc/modules.
    pub name: String,
    /// In hex.
    pub build_id: Option<String>,
    /// Its memory.
    pub regions: Vec<Region>,
}

/// A part of a module's memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Region {
    /// "text", "data" and so on.
    pub name: &'static str,
    /// Its first address.
    pub start: u64,
    /// `None` if the source cannot tell.
    pub size: Option<u64>,
}

impl ffi::Visited for Module {
    type Raw = ffi::Module;

    unsafe fn copy_of(raw: &ffi::Module) -> Self {
        let regions = ffi::each(raw.regions, raw.region_count).map(|region| Region {
            name: region_name(region.region).unwrap_or_default(),
            start: region.start,
            size: (region.size != 0).then_some(region.size),
        });
        Self {
            name: ffi::copy(raw.name).unwrap_or_default(),
            build_id: ffi::copy(raw.build_id),
            regions: regions.collect(),
        }
    }
}

/// Answers for one kernel. Any number of threads may use it at once.
#[derive(Debug)]
pub struct Resolver {
    pub(crate) raw: ffi::Object,
}

// SAFETY: the library does its own locking.
unsafe impl Send for Resolver {}
unsafe impl Sync for Resolver {}

impl Resolver {
    /// For the running kernel. [`Options`] has the other sources.
    pub fn new() -> Result<Self> {
        Options::default().open()
    }

    /// One symbol for each address, even an unknown one.
    pub fn resolve(&self, addresses: &[u64]) -> Result<Vec<Symbol<'_>>> {
        let mut symbols = Vec::new();
        self.resolve_into(addresses, Flags::NONE, &mut symbols)?;
        Ok(symbols)
    }

    /// Appends to `symbols`, whose memory can serve many batches.
    pub fn resolve_into<'a>(
        &'a self,
        addresses: &[u64],
        flags: Flags,
        symbols: &mut Vec<Symbol<'a>>,
    ) -> Result<()> {
        let count = addresses.len();
        symbols.reserve(count);
        let spare = symbols.spare_capacity_mut().as_mut_ptr().cast();
        // SAFETY: a Symbol is the C struct, and success means that `count` of them were written.
        unsafe {
            check(ffi::ksymres_resolve(
                self.raw,
                addresses.as_ptr(),
                count,
                flags.0,
                spare,
                size_of::<Symbol>(),
            ))?;
            symbols.set_len(symbols.len() + count);
        }
        Ok(())
    }

    /// What matches NAME, MODULE:NAME or vmlinux:NAME, with globs allowed in both parts.
    pub fn lookup(&self, pattern: &str) -> Result<Vec<Entry>> {
        Ok(self.lookup_batch(&[pattern])?.remove(0))
    }

    /// The matches of each pattern, with one look at the kernel for them all.
    pub fn lookup_batch(&self, patterns: &[impl AsRef<str>]) -> Result<Vec<Vec<Entry>>> {
        self.collect_by_pattern(patterns, ffi::ksymres_lookup_batch)
    }

    pub(crate) fn collect_by_pattern<T: ffi::Visited + Clone>(
        &self,
        patterns: &[impl AsRef<str>],
        search: ffi::BatchCall<T::Raw>,
    ) -> Result<Vec<Vec<T>>> {
        unsafe extern "C" fn push<T: ffi::Visited>(
            index: usize,
            raw: *const T::Raw,
            lists: *mut c_void,
        ) -> c_int {
            (*lists.cast::<Vec<T>>().add(index)).push(T::copy_of(&*raw));
            0
        }
        let patterns = patterns
            .iter()
            .map(|pattern| Ok(CString::new(pattern.as_ref())?))
            .collect::<Result<Vec<_>>>()?;
        let pointers: Vec<_> = patterns.iter().map(|pattern| pattern.as_ptr()).collect();
        let mut lists = vec![Vec::<T>::new(); patterns.len()];
        // SAFETY: every index is that of a pattern, and so of a list.
        check(unsafe {
            search(
                self.raw,
                pointers.as_ptr(),
                pointers.len(),
                push::<T>,
                lists.as_mut_ptr().cast(),
            )
        })?;
        Ok(lists)
    }

    /// The loaded modules, newest first.
    pub fn modules(&self) -> Result<Vec<Module>> {
        // SAFETY: the resolver is open.
        ffi::collect(|visit, context| unsafe {
            ffi::ksymres_list_modules(self.raw, visit, context)
        })
    }

    /// Changes whenever a module or BPF code comes or goes. Read it before you ask, and keep the
    /// answers while it stays the same.
    pub fn generation(&self) -> Result<u64> {
        let mut generation = 0;
        // SAFETY: the resolver is open.
        check(unsafe { ffi::ksymres_get_generation(self.raw, &mut generation) })?;
        Ok(generation)
    }

    /// The name of the backend that answers now, such as "bpf".
    pub fn backend(&self) -> &'static str {
        // SAFETY: the string is static.
        unsafe {
            ffi::borrow(ffi::ksymres_backend_name(ffi::ksymres_get_backend(
                self.raw,
            )))
        }
        .unwrap_or_default()
    }

    /// The kernel that the answers are about.
    pub fn kernel(&self) -> Result<Kernel<'_>> {
        let mut kernel = ptr::null();
        // SAFETY: the struct and its strings belong to the resolver.
        unsafe {
            check(ffi::ksymres_get_kernel(self.raw, &mut kernel))?;
            let kernel = &*kernel;
            Ok(Kernel {
                release: ffi::borrow(kernel.release),
                build_id: ffi::borrow(kernel.build_id),
                boot_id: ffi::borrow(kernel.boot_id),
                text_start: (kernel.text_start != 0).then_some(kernel.text_start),
            })
        }
    }

    /// With `hits`, only the symbols at those addresses are kept.
    pub fn save_snapshot(&self, path: impl AsRef<Path>, hits: Option<&[u64]>) -> Result<()> {
        let path = ffi::c_path(path.as_ref())?;
        let (hits, count) = hits.map_or((ptr::null(), 0), |hits| (hits.as_ptr(), hits.len()));
        // SAFETY: the arguments last for the call.
        check(unsafe { ffi::ksymres_save_snapshot(self.raw, path.as_ptr(), hits, count) })
    }
}

impl Drop for Resolver {
    fn drop(&mut self) {
        // SAFETY: nothing borrows from it any more.
        unsafe { ffi::ksymres_close(self.raw) }
    }
}
