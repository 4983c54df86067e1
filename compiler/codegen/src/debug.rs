//! What a debugger can print of a kernel's columns.

use std::mem::offset_of;

use planc_machine::{Code, DebugArray, DebugType, Val};
use planc_pipelines::{Loop, Pipelines, Place};
use planrun_abi::{Physical, SqlType, Vector};

/// Names the input vectors: `batch->price` holds a column's values, and `batch->price_valid` which are not NULL.
pub fn name_batch<'c>(code: &Code<'_, 'c>, pipelines: &Pipelines<'_>, body: &Loop, vectors: Val<'c>) {
    let mut arrays = Vec::new();
    for (&column, binding) in &body.columns {
        let Place::Slot(slot) = binding.place else { continue };
        let Some(position) = body.vectors.iter().position(|&own| own == slot) else { continue };
        let mut add = |name, field, ty: SqlType| {
            let (offset, width) = (position * size_of::<Vector>() + field, ty.physical().width());
            arrays.push(DebugArray { name, offset, type_name: ty.to_string(), width, shown: shown(ty) });
        };
        let column = &pipelines.columns[column];
        add(column.name.clone(), offset_of!(Vector, data), column.ty);
        if binding.facts.nullable {
            add(format!("{}_valid", column.name), offset_of!(Vector, valid), SqlType::Boolean);
        }
    }
    code.name_arrays("batch", vectors, &arrays);
}

/// How a debugger shows a value of a type.
pub fn shown(ty: SqlType) -> DebugType {
    match ty.physical() {
        _ if ty == SqlType::Boolean => DebugType::Boolean,
        Physical::F32 | Physical::F64 => DebugType::Float,
        Physical::Str => DebugType::Text,
        _ => DebugType::Signed,
    }
}
