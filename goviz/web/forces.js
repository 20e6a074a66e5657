// One feature x and its class's weight w, under three ways of measuring how close they are.
// GO's force is written out here, since a site has no Python. A test holds it equal to autograd's, from GOLoss itself.

/** @import { SandboxSetup } from "./protocol" */
/** @typedef {number[]} Vector */
/**
 * @typedef {object} Metric
 * @property {string} title
 * @property {(x: Vector) => Vector} force
 * @property {number} stepSize of its descent
 * @property {Vector[]} rivals the other classes' weights, which only GO heeds
 */

export const EDGE = 2.5; // of the picture
export const SIGMA = 0.1; // the least that training allows
const CLASSES = 10;
const STEPS = 600;
const STEP_SIZE = 0.004;

/** @param {Vector} first @param {Vector} second */
const dot = (first, second) => first[0] * second[0] + first[1] * second[1];
/** @param {Vector} vector */
export const length = (vector) => Math.hypot(vector[0], vector[1]);
/** @param {number} factor @param {Vector} vector */
export const times = (factor, vector) => [factor * vector[0], factor * vector[1]];
/** @param {Vector} first @param {Vector} second */
const plus = (first, second) => [first[0] + second[0], first[1] + second[1]];
/** @param {Vector} vector */
const unit = (vector) => times(1 / (length(vector) || 1), vector);

/** w, and nine rivals evenly spaced around the origin from it. @param {Vector} w */
export function classWeights(w) {
  const angles = Array.from({ length: CLASSES }, (_, k) => Math.atan2(w[1], w[0]) + (2 * Math.PI * k) / CLASSES);
  return angles.map((angle) => times(length(w), [Math.cos(angle), Math.sin(angle)]));
}

/** A force's signed size and its vector, across the radius at x and along it. @param {Vector} force @param {Vector} x */
export function split(force, x) {
  const outwards = unit(x);
  const part = (/** @type {Vector} */ way) => ({ size: dot(force, way), vector: times(dot(force, way), way) });
  return { tangential: part([-outwards[1], outwards[0]]), radial: part(outwards) };
}

/** −∂loss/∂x for a feature of class 0. @param {Vector} x @param {Vector[]} weights @param {number} alpha @param {number} lam */
export function goForce(x, weights, alpha, lam) {
  const [outwards, directions] = [unit(x), weights.map(unit)];
  const odds = directions.map((direction) => Math.exp(alpha * (dot(direction, outwards) - 1)));
  const allOdds = odds.reduce((sum, each) => sum + each);
  const pull = directions.reduce((sum, direction, k) => plus(sum, times(-odds[k] / allOdds, direction)), directions[0]);
  const tangential = times(alpha / (length(x) || 1), split(pull, x).tangential.vector);
  return plus(tangential, times((-lam * (length(x) - length(weights[0]))) / SIGMA ** 2, outwards));
}

/** @param {SandboxSetup} setup @returns {Metric[]} */
export function metricsOf({ w, alpha, lam }) {
  const weights = classWeights(w);
  return [
    { title: "Inner product", force: () => w, stepSize: STEP_SIZE, rivals: [] },
    { title: "Euclidean distance", force: (x) => plus(w, times(-1, x)), stepSize: 4 * STEP_SIZE, rivals: [] },
    { title: "GO", force: (x) => goForce(x, weights, alpha, lam), stepSize: STEP_SIZE, rivals: weights.slice(1) },
  ];
}

/** Until the point leaves the picture. @param {Vector} start @param {Metric} metric @param {number} cap on a force */
export function descent(start, { force, stepSize }, cap) {
  const path = [start];
  for (let x = start; path.length < STEPS && Math.max(...x.map(Math.abs)) <= EDGE; path.push(x)) {
    const pull = force(x);
    x = plus(x, times((stepSize * cap) / Math.max(length(pull), cap), pull));
  }
  return path;
}
