// Reloads the page when the preview has been rebuilt or restarted, and switches between scenarios.
(async () => {
  const buildId = document.currentScript.dataset.build;
  document.querySelector(".preview-bar select")?.addEventListener("change", (event) => {
    // The reload after the build clears it.
    document.querySelector(".preview-bar output").textContent = "Building…";
    fetch("/.preview/scenario", { method: "PUT", body: event.target.value });
  });

  // A hidden tab aborts its long poll, since a browser allows only six connections per host.
  let controller;
  document.addEventListener("visibilitychange", () => controller?.abort());
  for (;;) {
    try {
      if (!document.hidden) {
        controller = new AbortController();
        const response = await fetch(`/.preview/build?${buildId}`, { signal: controller.signal });
        if (response.ok && (await response.text()) !== buildId) return location.reload();
      }
    } catch {
      // The server has stopped, and may come back.
    }
    await new Promise((resolve) => setTimeout(resolve, 500));
  }
})();
