<?xml version="1.0" encoding="UTF-8"?>
<!-- A nightly payables interface that accounts for every invoice. night1.sql to night3.sql play the
     source's part; docs/governed-interface.md tells the story. -->
<mapping name="payables" source-code="ERP">
  <source odbc="Driver=SQLite3;Database=erp.db"/>
  <staging odbc="Driver=SQLite3;Database=staging.db"/>
  <target odbc="Driver=SQLite3;Database=finance.db"/>

  <table name="vendor" to="ap_vendor" strategy="merge"/>

  <table name="invoice" to="ap_invoice" watermark="changed_at">
    <column name="amt" to="amount"/>
    <check max-rejects="10">
      <condition name="positive_amount">amount > 0</condition>
      <reference name="known_vendor" columns="vendor_id" table="ap_vendor"/>
    </check>
    <track/>
    <total column="amount"/>
  </table>
</mapping>
