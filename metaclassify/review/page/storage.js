// The browser's own storage, which may be switched off or full.

function storage(name) {
  return {
    get(key) {
      try {
        return JSON.parse(window[name].getItem(`metaclassify ${key}`));
      } catch {
        return null;
      }
    },

    /** Returns whether the value was kept. */
    set(key, value) {
      try {
        window[name].setItem(`metaclassify ${key}`, JSON.stringify(value));
        return true;
      } catch {
        return false;
      }
    },
  };
}

export const lasting = storage("localStorage");
export const perTab = storage("sessionStorage");
