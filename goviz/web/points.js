// What a scene says about one of its rows, and where its image is.

/** @import { Overview, Scene, StoredImage } from "./protocol" */

/** @param {Scene} scene @param {number} row */
export const isUnknown = (scene, row) => scene.labels[row] >= scene.known;

/** @param {Scene} scene @param {number} row */
export const isRejected = (scene, row) => Boolean(scene.unknowns?.threshold?.rejected[row]);

/** An unknown image is a mistake unless it is rejected. @param {Scene} scene @param {number} row */
export function isMistake(scene, row) {
  if (isUnknown(scene, row)) return !isRejected(scene, row);
  return isRejected(scene, row) || scene.labels[row] !== scene.predictions[row];
}

/** The images of a loop's latest batches are not kept. @param {Overview} overview @param {string} split */
export const hasImages = ({ has_images, training_points }, split) =>
  has_images && (split !== "train" || training_points === "images");

/** The unknown images' ids count down from −1. @param {Scene} scene @param {string} split @param {number} id */
export function storedImage(scene, split, id) {
  /** @type {StoredImage} */
  const image = id < 0 ? { images: scene.unknowns?.images ?? "", id: -1 - id } : { images: split, id };
  return image;
}
