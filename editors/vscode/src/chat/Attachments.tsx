import type { JSX } from "preact";
import { checkImage } from "../shared/images";
import type { Attachment } from "../shared/protocol";
import { Icon, IconButton } from "./controls";
import { attach, attachments } from "./draft";
import { relative, report } from "./store";

function nameOf(attachment: Attachment): string {
  if (attachment.type !== "file") return attachment.type === "text" ? attachment.name : "Image";
  const { path, firstLine, lastLine } = attachment;
  const lines = [...new Set([firstLine, lastLine])].filter(Boolean).join("-");
  return relative(path) + (lines && `:${lines}`);
}

function attachImage(file: File): void {
  checkImage(file.name, file.type, file.size);
  const reader = new FileReader();
  reader.onload = () =>
    attach({ type: "image", mime: file.type, data: (reader.result as string).replace(/^[^,]*,/, "") });
  reader.onerror = () => report(reader.error);
  reader.readAsDataURL(file);
}

/** For a paste or a drop. Text is left to the browser. */
export function takeImages(event: Event, data: DataTransfer | null): void {
  if (!data?.files.length) return;
  if (!data.types.includes("text/plain")) event.preventDefault();
  try {
    [...data.files].forEach(attachImage);
  } catch (error) {
    report(error);
  }
}

export function Attachments(): JSX.Element | null {
  if (!attachments.value.length) return null;
  const remove = (index: number) => (attachments.value = attachments.value.toSpliced(index, 1));
  return (
    <ul class="chips" aria-label="Attachments">
      {attachments.value.map((attachment, index) => (
        <li key={index}>
          {attachment.type === "image" ? (
            <img alt="" src={`data:${attachment.mime};base64,${attachment.data}`} />
          ) : (
            <Icon name={attachment.type === "file" ? "file" : "note"} />
          )}
          <span class="clipped">{nameOf(attachment)}</span>
          <IconButton icon="close" label={`Remove ${nameOf(attachment)}`} onClick={() => remove(index)} />
        </li>
      ))}
    </ul>
  );
}
