// SPDX-License-Identifier: MIT

module ksymres.invalid/ksymres

go 1.19

require (
	github.com/cilium/ebpf v0.9.1
	golang.org/x/sys v0.3.0
)
