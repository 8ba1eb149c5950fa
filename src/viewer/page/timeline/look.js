// The sizes and the colours of the timeline. They come from look.hpp, by way of a style sheet.

/** @param {string} name */
function variable(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

export const look = {
  padding: Number(variable('lane-padding')),
  stateHeight: Number(variable('state-height')),
  rowHeight: Number(variable('row-height')),
  stackHeight: Number(variable('stack-height')),
  marksHeight: Number(variable('marks-height')),
  plotHeight: Number(variable('plot-height')),
  leastLossWidth: Number(variable('least-loss-width')),
  crowdOpacity: Number(variable('crowd-opacity')),
};

/** The theme's colours, for a canvas. */
export function themeColors() {
  return {
    page: variable('page'),
    panel: variable('panel'),
    line: variable('line'),
    grid: variable('grid'),
    text: variable('text'),
    faint: variable('faint'),
    accent: variable('accent'),
    chosen: variable('chosen'),
    density: variable('density'),
    loss: variable('loss'),
    critical: variable('critical'),
    ink: variable('ink'),
  };
}
