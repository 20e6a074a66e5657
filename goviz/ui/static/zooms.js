// Where the user has zoomed: for each run, or once for shared axes. A refresh of the tab keeps it.

export class Zooms {
  constructor(stage) {
    this.stage = stage;
    this.key = `goviz zooms ${stage.options.runs}`;
    this.ranges = JSON.parse(sessionStorage.getItem(this.key)) ?? {};
  }

  nameOf(panel) {
    return this.stage.view.shared ? "shared" : panel.run;
  }

  of(panel) {
    return this.ranges[this.nameOf(panel)];
  }

  /** Null fits the picture again. */
  set(panel, range) {
    this.ranges[this.nameOf(panel)] = range;
    sessionStorage.setItem(this.key, JSON.stringify(this.ranges));
    this.stage.restyle();
  }

  /** Zoom every panel about its clicked point or its middle. Null fits the pictures again. */
  scale(factor) {
    const { panels, view } = this.stage;
    for (const panel of panels.slice(0, view.shared ? 1 : undefined).filter(({ scene }) => scene)) {
      const [left, right, bottom, top] = this.of(panel) ?? panel.target;
      const { focus, xy } = panel.scene;
      const [x, y] = focus ? xy.subarray(2 * focus.row) : [(left + right) / 2, (bottom + top) / 2];
      const [across, up] = [right - left, top - bottom].map((length) => (length * factor) / 2);
      this.set(panel, factor && [x - across, x + across, y - up, y + up]);
    }
  }
}
