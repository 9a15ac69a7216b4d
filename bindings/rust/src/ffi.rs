// SPDX-License-Identifier: MIT
//! The declarations of the C headers, and what crossing over to them takes.

use std::ffi::{c_void, CStr, CString, NulError};
use std::os::raw::{c_char, c_int, c_uint};
use std::os::unix::ffi::OsStrExt;
use std::{path::Path, ptr, slice};

pub type Text = *const c_char;
pub type Object = *mut c_void;
pub type Visitor<T> = unsafe extern "C" fn(*const T, *mut c_void) -> c_int;
pub type BatchVisitor<T> = unsafe extern "C" fn(usize, *const T, *mut c_void) -> c_int;
pub type BatchCall<T> =
    unsafe extern "C" fn(Object, *const Text, usize, BatchVisitor<T>, *mut c_void) -> c_int;

#[repr(C)]
pub struct Options {
    pub size: usize,
    pub path: Text,
    pub slide: u64,
    pub backend: u32,
    pub reserved: u32,
    pub flags: u64,
}

#[repr(C)]
pub struct Kernel {
    pub release: Text,
    pub build_id: Text,
    pub boot_id: Text,
    pub text_start: u64,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Symbol {
    pub address: u64,
    pub offset: u64,
    pub size: u64,
    pub name: Text,
    pub module: Text,
    pub build_id: Text,
    pub image_offset: u64,
    pub name_length: u32,
    pub status: u8,
    pub region: u8,
    pub flags: u16,
}

#[repr(C)]
pub struct Entry {
    pub address: u64,
    pub name: Text,
    pub module: Text,
    pub kind: u8,
}

#[repr(C)]
pub struct Probe {
    pub address: u64,
    pub name: Text,
    pub module: Text,
    pub clone_of: Text,
    pub target: Text,
    pub reason: Text,
    pub unique: u8,
    pub kprobe: u8,
    pub kprobe_multi: u8,
    pub fentry: u8,
}

#[repr(C)]
pub struct Region {
    pub start: u64,
    pub size: u64,
    pub region: u32,
}

#[repr(C)]
pub struct Module {
    pub name: Text,
    pub build_id: Text,
    pub regions: *const *const Region,
    pub region_count: usize,
}

#[repr(C)]
pub struct Notice {
    pub text: Text,
    pub done: u64,
    pub total: u64,
    pub kind: u32,
}

#[repr(C)]
pub struct LinesOptions {
    pub size: usize,
    pub paths: *const Text,
    pub release: Text,
    pub notify: unsafe extern "C" fn(*const Notice, *mut c_void),
    pub context: *mut c_void,
    pub flags: u32,
    pub reserved: u32,
}

#[repr(C)]
pub struct Frame {
    pub caller: *const Frame,
    pub function: Text,
    pub file: Text,
    pub path: Text,
    pub line: u32,
}

#[repr(C)]
pub struct Source {
    pub frame: *const Frame,
    pub other: *const Source,
    pub status: u32,
}

#[repr(C)]
pub struct Query {
    pub size: usize,
    pub text: Text,
    pub module: Text,
    pub kind: u32,
    pub line: u32,
}

#[repr(C)]
pub struct Place {
    pub symbol: *const Symbol,
    pub frame: *const Frame,
    pub size: u64,
}

#[repr(C)]
pub struct LogOptions {
    pub size: usize,
    pub machine: Text,
}

#[repr(C)]
pub struct LogFrame {
    pub symbol: *const Symbol,
    pub problem: Text,
    pub stack: u64,
    pub depth: u32,
    pub flags: u32,
}

#[repr(C)]
pub struct ExplainerOptions {
    pub size: usize,
    pub resolver: Object,
    pub machine: Text,
}

#[repr(C)]
pub struct Detail {
    pub key: Text,
    pub text: Text,
    pub number: u64,
}

#[repr(C)]
pub struct Explanation {
    pub address: u64,
    pub description: Text,
    pub details: *const *const Detail,
    pub detail_count: usize,
    pub kind: u32,
}

#[repr(C)]
pub struct HistoryOptions {
    pub size: usize,
    pub path: Text,
    pub memory_limit: u64,
}

extern "C" {
    pub fn ksymres_version() -> Text;
    pub fn ksymres_last_error() -> Text;
    pub fn ksymres_open(options: *const Options, resolver: *mut Object) -> c_int;
    pub fn ksymres_close(resolver: Object);
    pub fn ksymres_get_backend(resolver: Object) -> c_uint;
    pub fn ksymres_backend_name(backend: c_uint) -> Text;
    pub fn ksymres_region_name(region: c_uint) -> Text;
    pub fn ksymres_get_kernel(resolver: Object, kernel: *mut *const Kernel) -> c_int;
    pub fn ksymres_get_generation(resolver: Object, generation: *mut u64) -> c_int;
    pub fn ksymres_resolve(
        resolver: Object,
        addresses: *const u64,
        count: usize,
        flags: c_uint,
        symbols: *mut Symbol,
        symbol_size: usize,
    ) -> c_int;
    pub fn ksymres_format(
        symbol: *const Symbol,
        flags: c_uint,
        buffer: *mut u8,
        size: usize,
    ) -> usize;
    pub fn ksymres_lookup_batch(
        resolver: Object,
        patterns: *const Text,
        count: usize,
        visit: BatchVisitor<Entry>,
        context: *mut c_void,
    ) -> c_int;
    pub fn ksymres_find_probes(
        resolver: Object,
        patterns: *const Text,
        count: usize,
        visit: BatchVisitor<Probe>,
        context: *mut c_void,
    ) -> c_int;
    pub fn ksymres_list_modules(
        resolver: Object,
        visit: Visitor<Module>,
        context: *mut c_void,
    ) -> c_int;
    pub fn ksymres_save_snapshot(
        resolver: Object,
        path: Text,
        hits: *const u64,
        count: usize,
    ) -> c_int;

    pub fn ksymres_lines_open(options: *const LinesOptions, lines: *mut Object) -> c_int;
    pub fn ksymres_lines_close(lines: Object);
    pub fn ksymres_lines_find(
        lines: Object,
        symbols: *const Symbol,
        count: usize,
        symbol_size: usize,
        flags: c_uint,
        sources: *mut Source,
        source_size: usize,
    ) -> c_int;
    pub fn ksymres_lines_search(
        lines: Object,
        resolver: Object,
        query: *const Query,
        visit: Visitor<Place>,
        context: *mut c_void,
    ) -> c_int;

    pub fn ksymres_history_open(
        resolver: Object,
        options: *const HistoryOptions,
        history: *mut Object,
    ) -> c_int;
    pub fn ksymres_history_close(history: Object);
    pub fn ksymres_history_get_fd(history: Object) -> c_int;
    pub fn ksymres_history_update(history: Object) -> c_int;
    pub fn ksymres_history_get_period(history: Object, first: *mut u64, last: *mut u64) -> c_int;
    pub fn ksymres_miss_name(miss: c_uint) -> Text;
    pub fn ksymres_history_resolve(
        history: Object,
        time: u64,
        addresses: *const u64,
        count: usize,
        flags: c_uint,
        symbols: *mut Symbol,
        symbol_size: usize,
        misses: *mut u8,
    ) -> c_int;

    pub fn ksymres_log_open(options: *const LogOptions, log: *mut Object) -> c_int;
    pub fn ksymres_log_close(log: Object);
    pub fn ksymres_log_read(
        log: Object,
        text: *const u8,
        length: usize,
        visit: Visitor<LogFrame>,
        context: *mut c_void,
    ) -> c_int;

    pub fn ksymres_explainer_open(
        options: *const ExplainerOptions,
        explainer: *mut Object,
    ) -> c_int;
    pub fn ksymres_explainer_close(explainer: Object);
    pub fn ksymres_kind_name(kind: c_uint) -> Text;
    pub fn ksymres_explain(
        explainer: Object,
        values: *const u64,
        count: usize,
        visit: Visitor<Explanation>,
        context: *mut c_void,
    ) -> c_int;
}

/// Text that is not UTF-8 becomes one replacement character, since a part could pass for a name.
#[inline]
pub fn to_str(bytes: &[u8]) -> &str {
    if bytes.is_ascii() {
        // SAFETY: ASCII is UTF-8. For short text this is much quicker than the full check.
        return unsafe { std::str::from_utf8_unchecked(bytes) };
    }
    std::str::from_utf8(bytes).unwrap_or("\u{fffd}")
}

/// `text` must be null, or a C string that lasts for `'a`.
pub unsafe fn borrow<'a>(text: Text) -> Option<&'a str> {
    (!text.is_null()).then(|| to_str(CStr::from_ptr(text).to_bytes()))
}

/// `text` must be null or a C string.
pub unsafe fn copy(text: Text) -> Option<String> {
    (!text.is_null()).then(|| CStr::from_ptr(text).to_string_lossy().into_owned())
}

/// Unless `count` is zero, `items` must point to that many pointers that are valid for `'a`.
pub unsafe fn each<'a, T: 'a>(items: *const *const T, count: usize) -> impl Iterator<Item = &'a T> {
    let items = if count == 0 {
        &[]
    } else {
        slice::from_raw_parts(items, count)
    };
    items.iter().map(|&item| &*item)
}

pub fn c_path(path: &Path) -> Result<CString, NulError> {
    CString::new(path.as_os_str().as_bytes())
}

pub fn or_null(text: &Option<CString>) -> Text {
    text.as_ref().map_or(ptr::null(), |text| text.as_ptr())
}

/// A copy of something that the library shows to a visitor.
pub trait Visited {
    type Raw;

    /// `raw` must come from the library.
    unsafe fn copy_of(raw: &Self::Raw) -> Self;
}

/// Runs a walk of the library. No caller's code runs inside it, so nothing unwinds through C.
pub fn collect<T: Visited>(
    walk: impl FnOnce(Visitor<T::Raw>, *mut c_void) -> c_int,
) -> crate::Result<Vec<T>> {
    unsafe extern "C" fn push<T: Visited>(raw: *const T::Raw, items: *mut c_void) -> c_int {
        (*items.cast::<Vec<T>>()).push(T::copy_of(&*raw));
        0
    }
    let mut items = Vec::<T>::new();
    crate::error::check(walk(push::<T>, ptr::addr_of_mut!(items).cast()))?;
    Ok(items)
}
