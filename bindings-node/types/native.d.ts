export class Native {
    /**
     * `structuredClone` and `postMessage` skip private fields, and would give an empty object in
     * silence. They refuse a symbol, with a message that quotes it.
     * @private
     */
    private native;
}
