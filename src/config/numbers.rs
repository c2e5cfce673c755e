//! Accepts numbers as people and generators write them: `4096.0` for an integer, and `"200000"` for a number.

use serde_json::{Number, Value};

/// Every integer up to this magnitude is exact as an `f64`.
const MAX_EXACT_INTEGER: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;

/// Rewrites each float without a fractional part as an integer. JSON does not distinguish the two.
pub fn convert_integral_floats(value: &mut Value) {
    visit_scalars(value, &|scalar| {
        let is_integral = |float: &f64| float.fract() == 0.0 && float.abs() <= MAX_EXACT_INTEGER;
        if let Some(float) = scalar.as_f64().filter(|float| scalar.is_f64() && is_integral(float)) {
            *scalar = (float as i64).into();
        }
    });
}

/// Returns a copy of `value` in which each string that holds a JSON number is that number.
pub fn parse_numeric_strings(value: &Value) -> Value {
    let mut parsed = value.clone();
    visit_scalars(&mut parsed, &|scalar| {
        if let Some(number) = scalar.as_str().and_then(|text| text.trim().parse::<Number>().ok()) {
            *scalar = number.into();
        }
    });
    convert_integral_floats(&mut parsed);
    parsed
}

fn visit_scalars(value: &mut Value, visit: &dyn Fn(&mut Value)) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| visit_scalars(item, visit)),
        Value::Object(members) => members.values_mut().for_each(|member| visit_scalars(member, visit)),
        scalar => visit(scalar),
    }
}
