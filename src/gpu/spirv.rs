//! SPIR-V that rounds as the CPU does, which WGSL has no way to ask for.

use std::collections::HashMap;

use naga::back::spv;
use naga::proc::BoundsCheckPolicies;
use naga::proc::BoundsCheckPolicy::Unchecked;
use naga::valid::ModuleInfo;
use spirv::{Decoration, GlslStd450Op, Op};

const HEADER_WORDS: usize = 5;

/// What a function in shaders/gpu/corrected.wgsl stands in for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Operation {
    Divide,
    Root,
}

/// Forbids the driver to fuse or reorder, and if `corrected`, swaps out its `/` and `sqrt`.
/// It has no checks on indices or loops.
pub fn exact(module: &naga::Module, info: &ModuleInfo, corrected: bool) -> Result<Vec<u32>, spv::Error> {
    let options = spv::Options {
        lang_version: (1, 0),
        // For the functions' names.
        flags: spv::WriterFlags::DEBUG,
        bounds_check_policies: BoundsCheckPolicies { index: Unchecked, buffer: Unchecked, ..Default::default() },
        force_loop_bounding: false,
        ..Default::default()
    };
    let words = spv::write_vec(module, info, &options, None)?;
    Ok(forbid_contraction(&if corrected { call_corrections(&words) } else { words }))
}

fn instructions(words: &[u32]) -> impl Iterator<Item = (Option<Op>, &[u32])> {
    let mut rest = &words[HEADER_WORDS..];
    std::iter::from_fn(move || {
        let instruction = rest.split_off(..(*rest.first()? >> 16).max(1) as usize)?;
        Some((Op::from_u32(instruction[0] & 0xffff), instruction))
    })
}

fn encode(op: Op, operands: &[u32]) -> impl Iterator<Item = u32> {
    [(operands.len() as u32 + 1) << 16 | op as u32].into_iter().chain(operands.iter().copied())
}

fn forbid_contraction(words: &[u32]) -> Vec<u32> {
    let mut decorations = Vec::new();
    for (op, instruction) in instructions(words) {
        let is_fma = op == Some(Op::ExtInst) && instruction[4] == GlslStd450Op::Fma as u32;
        if is_fma || matches!(op, Some(Op::FNegate | Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::VectorTimesScalar))
        {
            decorations.extend(encode(Op::Decorate, &[instruction[2], Decoration::NoContraction as u32]));
        }
    }
    let before = instructions(words).take_while(|(op, _)| !matches!(op, Some(Op::Decorate | Op::MemberDecorate)));
    let (head, tail) = words.split_at(HEADER_WORDS + before.map(|(_, instruction)| instruction.len()).sum::<usize>());
    [head, &decorations, tail].concat()
}

fn call_corrections(words: &[u32]) -> Vec<u32> {
    let mut named = HashMap::new();
    let mut by_type = HashMap::new();
    for (op, instruction) in instructions(words) {
        if op == Some(Op::Name) {
            let name: Vec<u8> = instruction[2..].iter().flat_map(|word| word.to_le_bytes()).collect();
            for (prefix, operation) in [("corrected_divide", Operation::Divide), ("corrected_sqrt", Operation::Root)] {
                if name.starts_with(prefix.as_bytes()) {
                    named.insert(instruction[1], operation);
                }
            }
        } else if op == Some(Op::Function)
            && let Some(&operation) = named.get(&instruction[2])
        {
            by_type.insert((operation, instruction[1]), instruction[2]);
        }
    }

    let mut out = words[..HEADER_WORDS].to_vec();
    let mut in_correction = false;
    for (op, instruction) in instructions(words) {
        let inexact = match op {
            Some(Op::Function) => {
                in_correction = named.contains_key(&instruction[2]);
                None
            }
            Some(Op::FDiv) => Some((Operation::Divide, &instruction[3..])),
            Some(Op::ExtInst) if instruction[4] == GlslStd450Op::Sqrt as u32 => {
                Some((Operation::Root, &instruction[5..]))
            }
            _ => None,
        };
        match inexact.and_then(|(operation, operands)| Some((by_type.get(&(operation, instruction[1]))?, operands))) {
            Some((&function, operands)) if !in_correction => {
                out.extend(encode(Op::FunctionCall, &[&instruction[1..3], &[function], operands].concat()));
            }
            _ => out.extend(instruction),
        }
    }
    out
}
