/** A promise that something else opens. */
export class Latch {
  isOpen = false;
  #resolve = () => {};
  readonly opened = new Promise<void>((resolve) => {
    this.#resolve = resolve;
  });

  open(): void {
    this.isOpen = true;
    this.#resolve();
  }
}
