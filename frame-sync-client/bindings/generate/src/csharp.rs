//! The C# form of what cbindgen has parsed. Every type in it is blittable, so that no runtime has
//! to marshal anything.

use cbindgen::Bindings;
use cbindgen::ir::{Documentation, Enum, Function, ItemContainer, Literal, Struct, Type};
use heck::ToUpperCamelCase;

const NOTICE: &str = "// Generated from the library's source by bindings/generate; do not edit.\n";

const LIBRARY: &str = r#"#if (UNITY_IOS || UNITY_TVOS || UNITY_VISIONOS) && !UNITY_EDITOR
        private const string Library = "__Internal";
#else
        private const string Library = "frame_sync";
#endif
"#;

/// The wrapper turns these into calls, so its users never see them.
const INTERNAL_ENUMS: [&str; 1] = ["FscTaskKind"];

/// The structs, constants and functions, which are internal to the wrapper.
pub fn declarations(bindings: &Bindings) -> String {
    let mut out = format!(
        "{NOTICE}\n#pragma warning disable 649 // The library assigns the fields.\n\n\
         using System;\nusing System.Runtime.InteropServices;\n\nnamespace FrameSync\n{{\n"
    );
    for item in &bindings.items {
        match item {
            ItemContainer::Struct(item) => out += &record(bindings, item),
            ItemContainer::OpaqueItem(item) => {
                out += &format!("    internal struct {} {{ }}\n\n", item.export_name);
            }
            _ => {}
        }
    }
    out += &format!("    internal static unsafe partial class Native\n    {{\n{LIBRARY}\n");
    for constant in &bindings.constants {
        let (ty, name) = (type_name(bindings, &constant.ty), &constant.export_name);
        let value = number(&constant.value);
        out += &format!("        internal const {ty} {name} = {value};\n");
    }
    for item in &bindings.functions {
        out += &function(bindings, item);
    }
    out + "    }\n}\n"
}

/// The enums, which are part of the wrapper's API.
pub fn enums(bindings: &Bindings) -> String {
    let enums: Vec<String> = all_enums(bindings).map(enumeration).collect();
    format!(
        "{NOTICE}\nnamespace FrameSync\n{{\n{}}}\n",
        enums.join("\n")
    )
}

fn all_enums(bindings: &Bindings) -> impl Iterator<Item = &Enum> {
    bindings.items.iter().filter_map(|item| match item {
        ItemContainer::Enum(item) => Some(item),
        _ => None,
    })
}

fn enumeration(item: &Enum) -> String {
    let name = item.export_name.as_str();
    let internal = INTERNAL_ENUMS.contains(&name);
    let access = if internal { "internal" } else { "public" };
    let mut out = summary(&item.documentation, 4);
    out += &format!("    {access} enum {}\n    {{\n", unprefixed(name));
    for variant in &item.variants {
        let value = variant.discriminant.as_ref();
        let value = number(value.expect("every variant is numbered"));
        out += &summary(&variant.documentation, 8);
        // cbindgen has made `FSC_STATUS_BAD_TICKET` of `FscStatus::BadTicket` by now.
        let qualified = variant.export_name.to_upper_camel_case();
        out += &format!("        {} = {value},\n", &qualified[name.len()..]);
    }
    out + "    }\n"
}

fn record(bindings: &Bindings, item: &Struct) -> String {
    let mut out = format!(
        "    [StructLayout(LayoutKind.Sequential)]\n    internal unsafe struct {}\n    {{\n",
        item.export_name
    );
    for field in &item.fields {
        let ty = type_name(bindings, &field.ty);
        out += &format!("        internal {ty} @{};\n", field.name);
    }
    out + "    }\n\n"
}

fn function(bindings: &Bindings, item: &Function) -> String {
    let arguments = item.args.iter().map(|argument| {
        let name = argument.name.as_deref().expect("every argument is named");
        format!("{} @{name}", type_name(bindings, &argument.ty))
    });
    format!(
        "\n        [DllImport(Library, CallingConvention = CallingConvention.Cdecl, \
         ExactSpelling = true)]\n        internal static extern {} {}({});\n",
        type_name(bindings, &item.ret),
        item.path.name(),
        arguments.collect::<Vec<_>>().join(", ")
    )
}

fn type_name(bindings: &Bindings, ty: &Type) -> String {
    match ty {
        Type::Ptr { ty, .. } => type_name(bindings, ty) + "*",
        Type::Path(path) => {
            let name = path.export_name();
            let is_enum = all_enums(bindings).any(|item| item.export_name == name);
            if is_enum { unprefixed(name) } else { name }.into()
        }
        Type::Primitive(primitive) => match primitive.to_repr_rust() {
            "c_void" => "void",
            "bool" | "u8" | "c_char" => "byte",
            "u16" => "ushort",
            "i32" => "int",
            "u32" => "uint",
            "u64" => "ulong",
            "usize" => "UIntPtr",
            "f32" => "float",
            "f64" => "double",
            other => panic!("{other} has no C# type yet; add one here"),
        }
        .into(),
        other => panic!("{other:?} has no place in this ABI"),
    }
}

fn unprefixed(name: &str) -> &str {
    name.trim_start_matches("Fsc")
}

fn number(literal: &Literal) -> String {
    match literal {
        Literal::Expr(digits) => digits.clone(),
        Literal::PostfixUnaryOp { op, value } => format!("{op}{}", number(value)),
        other => panic!("{other:?} is not a plain number"),
    }
}

/// A doc comment, without the sentences that point to C functions.
fn summary(documentation: &Documentation, indent: usize) -> String {
    let text = documentation.doc_comment.concat();
    let sentences = text.split_inclusive('.');
    let text: String = sentences.filter(|text| !text.contains("`fsc_")).collect();
    format!("{:indent$}/// <summary>{}</summary>\n", "", text.trim())
}
