// The report's style sheet.
#pragma once

namespace uma::tools {

inline constexpr const char* kReportStyle = R"css(
* { box-sizing: border-box; }
body { margin: 0; background: #f2f4f8; color: #1b2433;
       font: 14px/1.45 system-ui, "Segoe UI", Roboto, "Liberation Sans", sans-serif; }
header { background: #152464; color: #fff; padding: 24px 0 60px; }
header > *, main { max-width: 1224px; margin: 0 auto; padding: 0 24px; }
header p { color: #b9c6ee; }
header .brand { color: #8fd5b8; font-size: 12px; font-weight: 700; letter-spacing: .12em; }
h1 { font-size: 22px; line-height: 1.5; overflow-wrap: anywhere; }
h2 { font-size: 16px; margin: 0; }
h3 { font-size: 13px; margin: 14px 0 6px; }
main { display: grid; gap: 16px; margin-top: -40px; padding-bottom: 40px; }
main > *, .pair > *, .stack > * { min-width: 0; }
section, .tiles > div { background: #fff; border-radius: 10px; padding: 16px 20px;
                        box-shadow: 0 1px 3px #1524641f; }
section { overflow-x: auto; }
.about, .none { color: #5d6b82; margin: 2px 0 12px; font-size: 13px; }
.none { margin: 8px 0 0; }
.tiles { display: grid; gap: 16px; grid-template-columns: repeat(auto-fit, minmax(160px, 1fr)); }
.tiles data { display: block; font-size: 24px; font-weight: 700; white-space: nowrap; }
.tiles span, .tiles small { color: #5d6b82; font-size: 12px; }
.tiles span { font-weight: 700; }
.pair { display: grid; gap: 16px; grid-template-columns: repeat(auto-fit, minmax(min(480px, 100%), 1fr)); }
.stack { display: flex; flex-direction: column; gap: 16px; }
.stack > :last-child { flex: 1; }
.multiples { display: grid; gap: 14px 24px; grid-template-columns: repeat(auto-fill, minmax(250px, 1fr)); }
figure { margin: 0; }
figcaption { margin-bottom: 4px; }
figcaption b { display: block; }
figcaption span, small { color: #5d6b82; font-size: 12px; }
table { width: 100%; border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums; }
th { color: #5d6b82; font-size: 12px; text-align: left; }
th, td { padding: 5px 14px 5px 0; vertical-align: top; }
th:last-child, td:last-child { padding-right: 0; }
td { border-top: 1px solid #e6eaf0; overflow-wrap: anywhere; }
.number { text-align: right; white-space: nowrap; }
svg + table { margin-top: 12px; }
td:has(> .tag:only-child):not(:first-child), td.number:first-child { width: 1%; }
td small { display: block; }
code { font: 12.5px ui-monospace, Menlo, "DejaVu Sans Mono", monospace; }
summary { color: #2162a8; cursor: pointer; font-size: 13px; padding-top: 8px; }
.tag { color: #fff; background: var(--tint); border-radius: 9px; padding: 1px 8px;
       font-size: 11px; font-weight: 700; white-space: nowrap; }
.chaos { --tint: #7b4fc9; } .lost { --tint: #cf3b3b; } .back { --tint: #1f8a5b; }
.failed { --tint: #b96a00; }
svg { display: block; width: 100%; }
svg text { font-size: 11px; fill: #5d6b82; pointer-events: none; }
svg .mid { text-anchor: middle; } svg .end { text-anchor: end; }
svg .axis, svg .name { font-weight: 700; fill: #1b2433; }
svg .cell { font-size: 10px; } svg .dark { fill: #1b2433; } svg .light { fill: #fff; }
.heat rect { shape-rendering: crispEdges; }
.empty { fill: #f2f4f8; } .own { fill: none; stroke: #8894a8; }
.node { fill: #fff; stroke: #c3cbd9; } .node.down { fill: #fdeeee; stroke: #cf3b3b; }
.switch { fill: #3a4863; } .switch.down { fill: #cf3b3b; }
.link { fill: none; stroke: #34a5be; opacity: .55; }
.link.down { stroke: #cf3b3b; stroke-dasharray: 3 3; opacity: .8; }
.grid { stroke: #e6eaf0; } .base { stroke: #8894a8; } .bar { fill: #2162a8; }
.area { fill: #34a5be; fill-opacity: .35; stroke: #2185ad; stroke-linejoin: round; }
.area.migrations { fill: #4fb98a; stroke: #1f8a5b; } .area.traps { fill: #e8a33d; stroke: #b96a00; }
.mark { fill: var(--tint); stroke: #fff; } .mark.back { transform: translateY(6px); }
)css";

}  // namespace uma::tools
