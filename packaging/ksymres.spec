# SPDX-License-Identifier: MIT

# The code opens these with dlopen(), where rpm cannot see them. Their file names are the same in
# every distribution, unlike the names of their packages.
%if 0%{?__isa_bits} == 64
%global bits ()(64bit)
%endif
%global dlopen_recommends %{expand:
Recommends:     libbz2.so.1%{?bits} libdebuginfod.so.1%{?bits} libdw.so.1%{?bits}
Recommends:     libelf.so.1%{?bits} liblz4.so.1%{?bits} liblzma.so.5%{?bits}
Recommends:     libnl-genl-3.so.200%{?bits} libz.so.1%{?bits} libzstd.so.1%{?bits}
Suggests:       libfdt.so.1%{?bits} liblzo2.so.2%{?bits} libkdumpfile}

# Private to `ksymres run`.
%global __provides_exclude_from ^%{_libdir}/ksymres/

%global layout PREFIX=%{_prefix} LIBDIR=%{_libdir} STATIC_RUNTIME= PYTHON_INCLUDE= V=1

Name:           ksymres
Version:        0.3.0
Release:        1%{?dist}
Summary:        Name kernel addresses without reading /proc/kallsyms
License:        MIT AND BSD-2-Clause AND BSD-3-Clause AND Apache-2.0 AND LGPL-2.0-or-later
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  gcc-c++ make
BuildRequires:  binutils-devel bzip2-devel capstone-devel cli11-devel elfutils-devel
BuildRequires:  elfutils-debuginfod-client-devel fuse3-devel json-devel libfdt-devel
BuildRequires:  libkdumpfile-devel libnl3-devel libzstd-devel lz4-devel lzo-devel
BuildRequires:  protozero-devel xxhash-devel xz-devel zlib-devel
%{dlopen_recommends}
Recommends:     capstone fuse3-libs
Suggests:       ksymres-dkms

%description
ksymres asks the running kernel for the name of an address, through its module
or through eBPF, and prints what the kernel's %%pS would. It also looks up
names, annotates logs, adds source lines to stack traces, and works offline
from a snapshot, a kallsyms file or a vmlinux.

This package holds the command-line tools. They work without the module.

%package -n libksymres1
Summary:        Library that names kernel addresses
License:        MIT AND BSD-2-Clause
%{dlopen_recommends}

%description -n libksymres1
libksymres gives tracers and profilers the running kernel's own name for an
address, in batches and through a cache, without parsing /proc/kallsyms.

%package -n libksymres-devel
Summary:        Development files for libksymres
License:        MIT AND BSD-2-Clause
Requires:       libksymres1%{?_isa} = %{version}-%{release}

%description -n libksymres-devel
The C and C++ headers of libksymres, its static library, its pkg-config and
CMake files, and examples.

%package dkms
Summary:        Kernel module that names kernel addresses
License:        GPL-2.0-only AND MIT
BuildArch:      noarch
Requires:       dkms
Requires(posttrans): dkms
Requires(preun): dkms

%description dkms
The ksymres module provides /dev/ksymres, through which a process with
CAP_SYSLOG resolves batches of kernel addresses and lists modules' symbols.

DKMS builds it for each kernel, from Linux 5.10 on, whose headers are
installed. Nothing loads it by default: see ksymres(4).

%prep
%setup -q

%build
%set_build_flags
%make_build %{layout}

%install
%make_install install-dkms %{layout}
# rpm finds the dependencies of a library only if it is executable.
chmod 755 %{buildroot}%{_libdir}/libksymres.so.%{version} %{buildroot}%{_libdir}/ksymres/*.so

%check
build/bin/ksymres --kallsyms tests/data/kallsyms.txt 0xffffffff81000100 | grep '^vfs_read+0x0/'

%preun
# The links that `ksymres wrap` made would lead nowhere. An upgrade keeps them.
if [ "$1" = 0 ]; then
    %{_bindir}/ksymres wrap --undo || :
fi

%post -n libksymres1 -p /sbin/ldconfig
%postun -n libksymres1 -p /sbin/ldconfig

%posttrans dkms
# In an upgrade, this comes after the old package has removed its module.
dkms add ksymres/%{version} || :
for headers in /lib/modules/*/build/Makefile; do
    release=${headers#/lib/modules/}
    [ ! -e "$headers" ] || dkms install ksymres/%{version} -k "${release%%%%/*}" || :
done

%preun dkms
dkms remove --all ksymres/%{version} || :

%files
%license LICENSES/*
%doc CHANGELOG.md README.md docs/*.md docs/*.png docs/*.svg
%{_bindir}/ksymres
%{_bindir}/ksymres-addr2line
%{_libdir}/ksymres
%{_datadir}/bash-completion
%{_datadir}/zsh
%{_mandir}/man1/*
%{_mandir}/man4/*

%files -n libksymres1
%license LICENSES/MIT.txt LICENSES/BSD-2-Clause.txt LICENSES/THIRD-PARTY.txt
%doc docs/library.md
%{_libdir}/libksymres.so.1
%{_libdir}/libksymres.so.%{version}

%files -n libksymres-devel
%doc docs/examples
%{_includedir}/ksymres
%{_libdir}/cmake/ksymres
%{_libdir}/libksymres.a
%{_libdir}/libksymres.so
%{_libdir}/pkgconfig/libksymres.pc
%{_mandir}/man3/*

%files dkms
%license LICENSES/GPL-2.0-only.txt LICENSES/Linux-syscall-note.txt LICENSES/MIT.txt
%doc docs/module.md
%{_usrsrc}/ksymres-%{version}

%changelog
* Wed Dec 30 2026 ksymres maintainers <maintainers@users.noreply.ksymres.example> - 0.3.0-1
- CHANGELOG.md lists the changes.
