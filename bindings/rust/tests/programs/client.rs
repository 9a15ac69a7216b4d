// SPDX-License-Identifier: MIT
//! Answers the requests of tests/guest/test_bindings.py.

use ksymres::{Backend, Flags, History, Options, Probe, Resolver, Result};
use std::{env, io, process};

fn numbers_in(words: &str) -> Vec<u64> {
    words
        .split(' ')
        .map(|word| u64::from_str_radix(word, 16).unwrap())
        .collect()
}

fn answer(resolver: &Resolver, verb: &str, rest: &str) -> Result<Vec<String>> {
    Ok(match verb {
        "generation" => vec![resolver.generation()?.to_string()],
        "backend" => vec![resolver.backend().into()],
        "probes" => {
            let lists = resolver.probes(&rest.split(' ').collect::<Vec<_>>())?;
            let describe = |p: &Probe| {
                let text = |text: &Option<String>| text.clone().unwrap_or_default();
                let verdicts = [p.kprobe, p.kprobe_multi, p.fentry].map(|v| v.map_or(2, u8::from));
                let texts = [&p.name, &p.module, &p.clone_of, &p.target].map(text);
                format!(
                    "{:x} {} {verdicts:?} {}",
                    p.address,
                    texts.join(" "),
                    p.unique
                )
            };
            lists.iter().flatten().map(describe).collect()
        }
        "modules" => resolver.modules()?.into_iter().map(|m| m.name).collect(),
        "lookup" => resolver
            .lookup(rest)?
            .iter()
            .map(|e| format!("{:x}", e.address))
            .collect(),
        _ => {
            let flags = if verb == "B" {
                Flags::BACKTRACE
            } else {
                Flags::NONE
            };
            let mut symbols = Vec::new();
            resolver.resolve_into(&numbers_in(rest), flags, &mut symbols)?;
            symbols
                .iter()
                .map(|s| {
                    if verb == "s" {
                        format!("{s:#}")
                    } else {
                        s.to_string()
                    }
                })
                .collect()
        }
    })
}

fn serve() -> Result<()> {
    let backend = match env::args().nth(1).as_deref() {
        Some("bpf") => Backend::Bpf,
        Some("kallsyms") => Backend::Kallsyms,
        _ => Backend::Auto,
    };
    let resolver = Options::live(backend).open()?;
    let mut history = None;
    for line in io::stdin().lines().map(|line| line.unwrap()) {
        let (verb, rest) = line.split_once(' ').unwrap_or((&line, ""));
        match (verb, &history) {
            ("follow", None) => {
                history = Some(History::new(&resolver, None, None)?);
                println!();
            }
            ("at", Some(history)) => {
                let numbers = numbers_in(rest);
                history.update()?;
                let (symbol, miss) = history.resolve(numbers[0], &numbers[1..], Flags::NONE)?[0];
                println!("{symbol}\t{}", miss.unwrap_or_default());
            }
            _ => println!("{}", answer(&resolver, verb, rest)?.join("\t")),
        }
    }
    Ok(())
}

fn main() {
    if let Err(error) = serve() {
        println!(
            "denied={} {error}",
            error.kind() == io::ErrorKind::PermissionDenied
        );
        process::exit(1);
    }
}
