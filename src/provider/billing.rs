//! What a request costs, from the provider's own figure or else from its token counts.

use serde_json::Value;

use crate::config::Price;
use crate::session::{Reply, Usage};

/// xAI reports cost in ticks.
const TICKS_PER_DOLLAR: f64 = 1e10;

/// The billed tokens and cost of one or more attempts.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Charge {
    pub usage: Usage,
    /// US dollars.
    pub cost: f64,
}

impl From<&Reply> for Charge {
    fn from(reply: &Reply) -> Charge {
        Charge { usage: reply.usage.unwrap_or_default(), cost: reply.cost }
    }
}

impl std::ops::AddAssign for Charge {
    fn add_assign(&mut self, other: Charge) {
        self.usage += other.usage;
        self.cost += other.cost;
    }
}

/// Returns the cost in US dollars that a response's `usage` object states, if any.
pub(super) fn parse_reported_cost(usage: &Value) -> Option<f64> {
    if let Some(ticks) = usage["cost_in_usd_ticks"].as_f64() {
        return Some(ticks / TICKS_PER_DOLLAR);
    }
    let cost = usage["cost"].as_f64()?;
    // With the user's own upstream key, OpenRouter's `cost` is only its fee. Otherwise it includes the upstream cost.
    let upstream_cost = usage["cost_details"]["upstream_inference_cost"].as_f64().filter(|_| usage["is_byok"] == true);
    Some(cost + upstream_cost.unwrap_or(0.0))
}

/// Returns the cost of `usage` in US dollars. `service_tier` is the tier that served the request, if it is known.
pub(super) fn calculate_cost(base: &Price, usage: Usage, service_tier: Option<&str>) -> f64 {
    let context_tiers = base.tiers.iter().filter_map(|price| Some((price.tier.as_ref()?.size, price)));
    let over_200k = base.context_over_200k.as_deref().filter(|_| base.tiers.is_empty());
    let price = context_tiers
        .chain(over_200k.map(|price| (200_000, price)))
        .filter(|(size, _)| usage.input > *size)
        .max_by_key(|(size, _)| *size)
        .map_or(base, |(_, price)| price);
    let uncached_input = usage.input.saturating_sub(usage.cache_read).saturating_sub(usage.cache_write);
    let line_items = [
        (uncached_input, price.input),
        (usage.cache_read, price.cache_read.unwrap_or(price.input)),
        (usage.cache_write, price.cache_write.unwrap_or(price.input)),
        (usage.output, price.output),
    ];
    let multiplier = service_tier.and_then(|tier| base.service_tiers.get(tier)).unwrap_or(&1.0);
    line_items.iter().map(|(tokens, rate)| *tokens as f64 * rate).sum::<f64>() * multiplier / 1e6
}
