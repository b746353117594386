// The hooks that selection.js sets for inline comments. A rater's page keeps these defaults.

export const extensions = {
  // Handlers by key.
  shortcuts: {},
  // Returns true if it consumed the keydown event.
  handleKey: () => false,
  // Queues any text that is being typed. Returns false if that text is invalid.
  commitInput: () => true,
};
