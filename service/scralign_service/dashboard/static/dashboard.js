"use strict";

// A cookie holds the key by now. Out of the address bar, it is not copied or bookmarked.
const address = new URL(location.href);
address.searchParams.delete("key");
history.replaceState(null, "", address);

const chart = document.getElementById("chart");
if (chart) {
  const { data, layout } = JSON.parse(chart.dataset.figure);
  const { color, fontFamily } = getComputedStyle(chart);
  layout.font = { color, family: fontFamily, size: 13 };
  Plotly.newPlot(chart, data, layout, { displayModeBar: false, responsive: true });
}
