// The report's HTML, as Mustache templates. Only charts and the style sheet go in unescaped.
#pragma once

namespace uma::tools {

// A table has "parts": its first rows, and then the others, which are folded away.
inline constexpr const char* kOpenTable =
    "{{#more}}<details><summary>{{more}}</summary>{{/more}}<table>";
inline constexpr const char* kCloseTable = "</table>{{#more}}</details>{{/more}}";

// It has one of two places.
inline constexpr const char* kOperationsSection = R"html(<section><h2>Operations</h2>
{{#operations}}
<p class="about">What the programs asked of the fabric.</p>
{{#parts}}{{>open_table}}
<tr><th>Kind</th><th class="number">Count</th><th class="number">Data</th>
<th class="number">Median</th><th class="number">99%</th></tr>
{{#rows}}
<tr><td>{{name}}</td><td class="number">{{count}}</td><td class="number">{{data}}</td>
<td class="number">{{median}}</td><td class="number">{{tail}}</td></tr>
{{/rows}}
{{>close_table}}{{/parts}}
{{/operations}}
{{^operations}}<p class="none">There were none.</p>{{/operations}}
</section>)html";

inline constexpr const char* kPage = R"html(<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width">
<title>UMA report: {{short_title}}</title><style>{{{style}}}</style></head><body>
{{#heading}}
<header><p class="brand">UMA FABRIC REPORT</p><h1>{{title}}</h1>
<p>{{#name}}{{name}} · {{/name}}{{gpus}} on {{nodes}} · {{switches}} · {{medium}} · {{length}} from {{date}}</p>
</header>
{{/heading}}
<main>
<div class="tiles">
{{#tiles}}
<div><span>{{label}}</span><data id="{{id}}" value="{{value}}">{{shown}}</data><small>{{note}}</small></div>
{{/tiles}}
</div>

<div class="pair">
<section><h2>Traffic</h2>
<p class="about">Data bytes, in the direction they travelled. Outlines are nodes, whose own memory is
reached without the fabric unless GPUs are isolated.{{#group}} Each cell is of {{group}} GPUs.{{/group}}</p>
{{{heat_map}}}
</section>
<div class="stack">
<section><h2>Topology</h2><p class="about">Darker GPUs and wider links carried more.</p>
{{#racks}}
{{#many_racks}}<h3>Rack {{number}}{{#trunks}}, trunk to rack {{.}}{{/trunks}}</h3>{{/many_racks}}
{{{chart}}}
{{/racks}}
</section>
{{#small}}{{>operations_section}}{{/small}}
</div>
</div>

<section><h2>Latency</h2>
{{#latency}}
<p class="about">From a node taking an operation to its answer, sampled.</p>
<div class="multiples">
{{#figures}}
<figure><figcaption><b>{{name}}</b><span>median {{median}}, 99% {{tail}}</span></figcaption>
{{{chart}}}</figure>
{{/figures}}
</div>
{{/latency}}
{{^latency}}<p class="none">No operation was timed.</p>{{/latency}}
</section>

<section><h2>Timeline and faults</h2>
<p class="about">{{#sampled}}Rates over all GPUs, each with its peak.{{/sampled}}
{{#faults}}Point at a mark to read it.{{/faults}}{{^faults}}There were no faults.{{/faults}}</p>
{{{timeline}}}
{{#faults}}{{#parts}}{{>open_table}}
<tr><th class="number">Time</th><th>Kind</th><th>What happened</th></tr>
{{#rows}}
<tr><td class="number">{{time}}</td><td><span class="tag {{kind}}">{{kind}}</span></td>
<td>{{#node}}On node {{node}}, {{/node}}{{sentence}}{{#count}} <b>(the last of {{count}})</b>{{/count}}</td></tr>
{{/rows}}
{{>close_table}}{{/parts}}{{/faults}}
</section>

{{#kernels}}
<section><h2>Kernels</h2>
<p class="about">What each line read and wrote through the fabric.</p>
{{#parts}}{{>open_table}}
<tr><th>Where</th><th class="number">Read</th><th class="number">Written</th></tr>
{{#rows}}
<tr><td><code title="{{place}}"><b>{{line}}</b></code><small>{{kernel}}</small></td>
<td class="number">{{read}}</td><td class="number">{{written}}</td></tr>
{{/rows}}
{{>close_table}}{{/parts}}
</section>
{{/kernels}}

<section><h2>Lines that trap most</h2>
{{#traps}}
<p class="about">Each trap is one instruction on remote memory, and one round trip. The figures are
estimates from samples. Build with -g to see lines.</p>
{{#parts}}{{>open_table}}
<tr><th>Where</th><th class="number">Reads</th><th class="number">Writes</th>
<th class="number">Time</th><th>What to use instead</th></tr>
{{#rows}}
<tr><td><code title="{{place}}"><b>{{line}}</b></code><small>{{function}}</small></td>
<td class="number">{{reads}}</td><td class="number">{{writes}}</td><td class="number">{{time}}</td>
<td>{{advice}}</td></tr>
{{/rows}}
{{>close_table}}{{/parts}}
{{/traps}}
{{^traps}}<p class="none">No instruction touched remote memory.</p>{{/traps}}
</section>

<div class="pair">
<div class="stack">
{{^small}}{{>operations_section}}{{/small}}
<section><h2>Allocations</h2>
{{#allocations}}
<p class="about">The busiest, by what the fabric read and wrote. <code>uma_set_name</code> names one.</p>
{{#parts}}{{>open_table}}
<tr><th>Name</th><th>Home</th><th>Mode</th><th class="number">Size</th><th class="number">Read</th>
<th class="number">Written</th></tr>
{{#rows}}
<tr><td>{{#name}}<b>{{name}}</b>{{/name}}{{^name}}<code>{{base}}</code>{{/name}}</td><td>{{home}}</td>
<td>{{mode}}</td><td class="number">{{size}}</td><td class="number">{{read}}</td>
<td class="number">{{written}}</td></tr>
{{/rows}}
{{>close_table}}{{/parts}}
{{/allocations}}
{{^allocations}}<p class="none">The fabric touched none.</p>{{/allocations}}
</section>
</div>
<div class="stack">
<section><h2>Migrations and fills</h2>
{{#migrations}}
<p class="about">Of managed and cached memory.</p>
{{#parts}}{{>open_table}}
<tr><th>What</th><th class="number">How many</th></tr>
{{#rows}}
<tr><td>{{what}}</td><td class="number">{{amount}}</td></tr>
{{/rows}}
{{>close_table}}{{/parts}}
{{/migrations}}
{{^migrations}}<p class="none">No managed or cached memory moved.</p>{{/migrations}}
</section>
<section><h2>Links</h2>
{{#links}}
<p class="about">Whole packets, as each node counts them since the link came up.</p>
{{#parts}}{{>open_table}}
<tr><th>Link</th><th class="number">Sent</th><th class="number">Received</th>
<th class="number">Resent</th><th class="number">CRC errors</th></tr>
{{#rows}}
<tr><td>node {{node}}, plane {{plane}}{{^up}} <span class="tag lost">down</span>{{/up}}</td>
<td class="number">{{sent}}</td><td class="number">{{received}}</td>
<td class="number">{{resent}}</td><td class="number">{{damaged}}</td></tr>
{{/rows}}
{{>close_table}}{{/parts}}
{{/links}}
{{^links}}<p class="none">No node has reported.</p>{{/links}}
</section>
</div>
</div>
</main></body></html>
)html";

}  // namespace uma::tools
