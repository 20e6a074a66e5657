// Draws a scene on a 2-D canvas. `toX` and `toY` turn the scene's coordinates into the canvas's CSS pixels.

const DASHES = { ray: [2, 5], ring: [7, 4] };
const FILL_ALPHAS = { region: 0.075, band: 0.17 };

/** Stamps antialiased discs straight into pixels, which is ten times as fast as 10,000 calls of arc(). */
export function paintPoints(context, pixels, picture) {
  const { scene, xy, toX, toY, ratio, side, visible, selected } = picture;
  const { width, height } = pixels;
  const words = new Uint32Array(pixels.data.buffer).fill(0);
  const radius = ratio * Math.min(3.6, Math.max(1.3, (0.17 * side) / visible.length ** 0.43));
  const reach = Math.ceil(radius);
  const stamp = [];
  for (let down = -reach; down <= reach; down++)
    for (let right = -reach; right <= reach; right++) {
      const cover = Math.min(1, radius + 0.5 - Math.hypot(right, down));
      if (cover > 0.08) stamp.push(down * width + right, Math.round(cover * 256));
    }
  const colors = scene.colors.map((hex) => parseInt(hex.slice(5, 7) + hex.slice(3, 5) + hex.slice(1, 3), 16));
  const picked = new Set(scene.picked);
  const inFront = (row) => (selected.size ? selected.has(scene.ids[row]) : picked.has(scene.labels[row]));
  for (const front of [false, true])
    for (const row of visible) {
      if (inFront(row) !== front) continue;
      const x = Math.round(toX(xy[2 * row]) * ratio);
      const y = Math.round(toY(xy[2 * row + 1]) * ratio);
      if (!(x >= reach && y >= reach && x < width - reach && y < height - reach)) continue;
      const color = colors[scene.labels[row]];
      const strength = front ? (selected.size ? 255 : 205) : selected.size ? 9 : 70;
      for (let k = 0; k < stamp.length; k += 2) {
        const at = y * width + x + stamp[k];
        const alpha = (strength * stamp[k + 1]) >> 8;
        const under = words[at] >>> 24;
        const total = Math.min(front ? 255 : selected.size ? 40 : 110, alpha + ((under * (255 - alpha)) >> 8));
        words[at] = (total << 24) | (alpha * 2 >= under ? color : words[at] & 0xffffff);
      }
    }
  context.putImageData(pixels, 0, 0);
}

export function paintShapes(context, shapes, { scene, toX, toY, ink, paper }) {
  for (const { style, class: k, path } of shapes) {
    context.fillStyle = context.strokeStyle = k === null ? ink : scene.colors[k];
    context.beginPath();
    if (style === "center") {
      const [x, y] = [toX(path[0]), toY(path[1])];
      for (const [right, down] of [
        [0, -7],
        [7, 0],
        [0, 7],
        [-7, 0],
      ])
        context.lineTo(x + right, y + down);
      context.closePath();
      Object.assign(context, { globalAlpha: 1, lineWidth: 2, strokeStyle: ink, fillStyle: paper });
      context.fill();
      context.stroke();
      continue;
    }
    for (let k = 0, lifted = true; k < path.length; k += 2) {
      if (!Number.isNaN(path[k])) context[lifted ? "moveTo" : "lineTo"](toX(path[k]), toY(path[k + 1]));
      lifted = Number.isNaN(path[k]);
    }
    Object.assign(context, { globalAlpha: FILL_ALPHAS[style] ?? 0.85, lineWidth: 1.5 });
    context.setLineDash(DASHES[style] ?? []);
    if (style in FILL_ALPHAS) context.fill("evenodd");
    else context.stroke();
    context.setLineDash([]);
  }
  context.globalAlpha = 1;
}

export function traceArrow(context, x, y, right, down, head) {
  const length = Math.hypot(right, down);
  if (length < 2) return;
  const [backX, backY] = [right, down].map((part) => (-part / length) * Math.min(head, length * 0.6));
  context.moveTo(x, y);
  context.lineTo(x + right, y + down);
  context.moveTo(x + right + backX + backY / 2, y + down + backY - backX / 2);
  context.lineTo(x + right, y + down);
  context.lineTo(x + right + backX - backY / 2, y + down + backY + backX / 2);
}

/** `arrows` holds a radial and a tangential arrow for each of `rows`, in shares of the panel's side. */
export function paintArrows(context, rows, arrows, width, { xy, toX, toY, side, paper, forceColors, shows }) {
  [forceColors.radial, forceColors.tangential].forEach((color, part) => {
    context.beginPath();
    rows.forEach((row, place) => {
      const at = 4 * place + 2 * part;
      if (shows(row))
        traceArrow(
          context,
          toX(xy[2 * row]),
          toY(xy[2 * row + 1]),
          arrows[at] * side,
          -arrows[at + 1] * side,
          3.5 * width,
        );
    });
    if (width > 2) {
      Object.assign(context, { strokeStyle: paper, lineWidth: width + 3 });
      context.stroke();
    }
    Object.assign(context, { strokeStyle: color, lineWidth: width });
    context.stroke();
  });
}

/** Each class's name, beside its cluster so that it hides none of it. */
export function paintTags(context, tags, { scene, toX, toY, box, side, ink, paper, font, size }) {
  const height = size * Math.min(1.25, Math.max(0.72, side / 420));
  Object.assign(context, { font: `700 ${height}px ${font}`, textAlign: "center", textBaseline: "middle" });
  const taken = [];
  for (const { class: k, at } of tags) {
    const name = scene.names[k].length > 16 ? `${scene.names[k].slice(0, 15)}…` : scene.names[k];
    const halfWidth = Math.max(height * 0.68, context.measureText(name).width / 2 + height * 0.4);
    const outwards = scene.equal ? Math.atan2(-at[1], at[0]) : -Math.PI / 2;
    const gap = side * 0.022;
    // A tag stays whole for as long as its cluster is in view.
    const place = (anchor, offset, half, length) =>
      anchor < 0 || anchor > length
        ? anchor + offset
        : Math.max(half + 2, Math.min(length - half - 2, anchor + offset));
    const free = (x, y) =>
      taken.every((tag) => Math.abs(tag.x - x) > tag.halfWidth + halfWidth || Math.abs(tag.y - y) > height * 1.4);
    let [x, y] = [0, 0];
    for (let further = 0; further < 6 && !(further && free(x, y)); further++) {
      const distance = gap + further * height * 0.7;
      x = place(toX(at[0]), Math.cos(outwards) * (distance + halfWidth), halfWidth, box.width);
      y = place(toY(at[1]), Math.sin(outwards) * (distance + height * 0.68), height * 0.68, box.height);
    }
    taken.push({ x, y, halfWidth });
    context.beginPath();
    context.roundRect(x - halfWidth, y - height * 0.68, 2 * halfWidth, height * 1.36, height);
    Object.assign(context, { fillStyle: paper, strokeStyle: scene.colors[k], lineWidth: 2.5 });
    context.fill();
    context.stroke();
    context.fillStyle = ink;
    context.fillText(name, x, y + height * 0.05);
  }
}

export function paintRing(context, row, { xy, toX, toY, ink }) {
  context.beginPath();
  context.arc(toX(xy[2 * row]), toY(xy[2 * row + 1]), 7, 0, 2 * Math.PI);
  Object.assign(context, { strokeStyle: ink, lineWidth: 2.5 });
  context.stroke();
}
