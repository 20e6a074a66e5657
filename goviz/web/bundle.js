// What a notebook loads. The other modules come as text, since there is no address to import them from.

const IMPORT = /from "\.\/([\w.]+)";/g;

export default {
  /** @param {{model: import("./notebook.js").Model, el: HTMLElement}} widget */
  async render({ model, el }) {
    /** @type {Record<string, string>} */
    const modules = model.get("_modules");
    /** @type {Record<string, string>} */
    const addresses = {};

    /** @param {string} name @returns {string} */
    function addressOf(name) {
      const linked = () => modules[name].replace(IMPORT, (_, other) => `from "${addressOf(other)}";`);
      addresses[name] ??= URL.createObjectURL(new Blob([linked()], { type: "text/javascript" }));
      return addresses[name];
    }

    const { render } = await import(addressOf("notebook.js"));
    for (const address of Object.values(addresses)) URL.revokeObjectURL(address);
    return render(model, el);
  },
};
