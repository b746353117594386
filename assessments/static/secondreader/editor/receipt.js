// Uploads text that was still unsaved in this browser when the work was handed in.

import { listBackups, uploadBackup } from "./backups.js";
import { RETRY_DELAY_MS } from "./client.js";
import { describeCause, showAlert, showFragment } from "./status.js";

async function uploadBackups() {
  try {
    for (const backup of listBackups()) showFragment("versions", (await uploadBackup(backup)).fragments.versions);
    showAlert("save-error", "");
  } catch (error) {
    if (error.kind === "other-user") return location.replace("/");
    showAlert("save-error", `Some of your text is only on this computer: ${describeCause(error)}`, error.kind === "signed-out");
    if (error.kind !== "rejected") setTimeout(uploadBackups, RETRY_DELAY_MS);
  }
}

uploadBackups();
