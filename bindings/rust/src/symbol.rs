// SPDX-License-Identifier: MIT

use crate::ffi;
use std::ffi::{CStr, CString};
use std::{fmt, marker::PhantomData, slice};

const NO_SIZE: u16 = 1 << 0;
const FREED: u16 = 1 << 1;
const GUESSED: u16 = 1 << 2;
const FORMAT_NAME_ONLY: u32 = 1 << 0;

/// Where an address lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Status {
    /// No symbol covers it.
    Unknown,
    /// In the core kernel.
    Core,
    /// In a module.
    Module,
    /// In a BPF program, trampoline or dispatcher.
    Bpf,
}

/// The answer for one address. `{}` prints it as `%pS` does, and `{:#}` as `%ps`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Symbol<'a> {
    raw: ffi::Symbol,
    owner: PhantomData<&'a str>,
}

// SAFETY: it points only to strings that never change and that last for 'a.
unsafe impl Send for Symbol<'_> {}
unsafe impl Sync for Symbol<'_> {}

impl<'a> Symbol<'a> {
    /// As asked.
    #[inline]
    pub fn address(&self) -> u64 {
        self.raw.address
    }

    /// `None` for an unknown address. A name that is not UTF-8 is U+FFFD.
    #[inline]
    pub fn name(&self) -> Option<&'a str> {
        self.name_bytes().map(ffi::to_str)
    }

    /// The name, whatever its encoding.
    #[inline]
    pub fn name_bytes(&self) -> Option<&'a [u8]> {
        let ffi::Symbol {
            name, name_length, ..
        } = self.raw;
        // SAFETY: the string lasts for 'a, and has that length.
        (!name.is_null())
            .then(|| unsafe { slice::from_raw_parts(name.cast(), name_length as usize) })
    }

    /// From the start of the symbol.
    #[inline]
    pub fn offset(&self) -> u64 {
        self.raw.offset
    }

    /// The distance to the next symbol, if the source can tell.
    pub fn size(&self) -> Option<u64> {
        (!self.raw.name.is_null() && self.raw.flags & NO_SIZE == 0).then_some(self.raw.size)
    }

    /// `None` outside modules.
    pub fn module(&self) -> Option<&'a str> {
        // SAFETY: the string lasts for 'a.
        unsafe { ffi::borrow(self.raw.module) }
    }

    /// Where the address lies.
    pub fn status(&self) -> Status {
        match self.raw.status {
            1 => Status::Core,
            2 => Status::Module,
            3 => Status::Bpf,
            _ => Status::Unknown,
        }
    }

    /// The name is that of an init function whose memory has been freed. `%pS` still prints it.
    pub fn is_freed(&self) -> bool {
        self.raw.flags & FREED != 0
    }

    /// The name is likely but not proven, and prints with ` ?`. See [`crate::Options::guess`].
    pub fn is_guessed(&self) -> bool {
        self.raw.flags & GUESSED != 0
    }

    /// With [`crate::Flags::LOCATE`]: of the module or the core kernel, in hex.
    pub fn build_id(&self) -> Option<&'a str> {
        // SAFETY: the string lasts for 'a.
        unsafe { ffi::borrow(self.raw.build_id) }
    }

    /// With [`crate::Flags::LOCATE`]: a region such as "text", and the offset in it, which is the
    /// same in every boot.
    pub fn location(&self) -> Option<(&'static str, u64)> {
        region_name(self.raw.region.into()).map(|region| (region, self.raw.image_offset))
    }
}

pub(crate) fn region_name(region: u32) -> Option<&'static str> {
    // SAFETY: the string is static or null.
    unsafe { ffi::borrow(ffi::ksymres_region_name(region)) }
}

impl fmt::Display for Symbol<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let flags = if formatter.alternate() {
            FORMAT_NAME_ONLY
        } else {
            0
        };
        // SAFETY: it writes no more than the buffer's length.
        let write = |buffer: &mut [u8]| unsafe {
            ffi::ksymres_format(&self.raw, flags, buffer.as_mut_ptr(), buffer.len())
        };
        let mut usual = [0; 256];
        let length = write(&mut usual);
        if length < usual.len() {
            return formatter.pad(&String::from_utf8_lossy(&usual[..length]));
        }
        let mut longer = vec![0; length + 1];
        write(&mut longer);
        formatter.pad(&String::from_utf8_lossy(&longer[..length]))
    }
}

impl fmt::Debug for Symbol<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "Symbol({self})")
    }
}

/// A symbol that has its own copy of the names.
#[derive(Clone)]
pub struct OwnedSymbol {
    numbers: Symbol<'static>,
    strings: [Option<CString>; 3],
}

impl OwnedSymbol {
    /// Borrows it.
    pub fn get(&self) -> Symbol<'_> {
        let mut symbol = self.numbers;
        let raw = &mut symbol.raw;
        [raw.name, raw.module, raw.build_id] = [0, 1, 2].map(|i| ffi::or_null(&self.strings[i]));
        raw.name_length = self.strings[0]
            .as_ref()
            .map_or(0, |name| name.as_bytes().len() as u32);
        symbol
    }
}

impl ffi::Visited for OwnedSymbol {
    type Raw = ffi::Symbol;

    unsafe fn copy_of(raw: &ffi::Symbol) -> Self {
        let copy = |text: ffi::Text| (!text.is_null()).then(|| CStr::from_ptr(text).to_owned());
        Self {
            numbers: Symbol {
                raw: *raw,
                owner: PhantomData,
            },
            strings: [raw.name, raw.module, raw.build_id].map(copy),
        }
    }
}

impl From<Symbol<'_>> for OwnedSymbol {
    fn from(symbol: Symbol) -> Self {
        // SAFETY: its strings are valid for as long as it is.
        unsafe { ffi::Visited::copy_of(&symbol.raw) }
    }
}

impl fmt::Display for OwnedSymbol {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(&self.get(), formatter)
    }
}

impl fmt::Debug for OwnedSymbol {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        fmt::Debug::fmt(&self.get(), formatter)
    }
}
